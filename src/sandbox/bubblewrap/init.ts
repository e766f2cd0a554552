/**
 * Process 1 of a sandbox, in Perl because that starts in about a millisecond and Node in forty.
 *
 * Arguments: Node, the bridge, the sockets' folder, the ports with commas between them, and then the command.
 * On descriptor 3 it reports `started`, and later `not-started` or `signalled` if so.
 */
export const initScript: string = String.raw`
my ($node, $bridge, $sockets, $ports) = splice @ARGV, 0, 4;
my ($INET, $INET6, $STREAM, $SETFD, $NOHANG) = (2, 10, 1, 2, 1);
delete $ENV{PERL_BADLANG};

# Whatever the runner itself was handed stays outside.
opendir my $open, "/proc/self/fd";
my @inherited = grep { $_ > 3 && $_ != fileno $open } readdir $open;
closedir $open;
for (@inherited) { open my $file, "<&=", $_ }
open my $report, ">&=", 3 or die "no descriptor 3: $!\n";

# The ports listen before the command starts, but the bridge starts only when something connects.
my %listeners;
for my $port (split /,/, $ports) {
  my $socket;
  (socket($socket, $INET6, $STREAM, 0) && bind($socket, pack "S n x24", $INET6, $port)
    || socket($socket, $INET, $STREAM, 0) && bind($socket, pack "S n x12", $INET, $port))
    && listen($socket, 511) or die "cannot listen on port $port: $!\n";
  $listeners{$port} = $socket;
}
if (!(fork // die "cannot fork: $!\n")) {
  $0 = "divisi-bridge";
  open STDIN, "<", "/dev/null";
  readable(undef, values %listeners);
  fcntl $_, $SETFD, 0 for values %listeners;
  %ENV = ();
  exec $node, $bridge, map { fileno($listeners{$_}) . ":$sockets/$_" } keys %listeners;
  die "cannot start the network bridge: $!\n";
}
%listeners = ();

# Node's pipes are sockets, on which a script's ">/dev/stderr" fails. The command gets real ones.
pipe(my $out, my $outEnd) && pipe(my $err, my $errEnd) or die "cannot make a pipe: $!\n";
my $command = fork // die "cannot fork: $!\n";
if (!$command) {
  open STDOUT, ">&", $outEnd;
  open STDERR, ">&", $errEnd;
  exec { $ARGV[0] } @ARGV;
  syswrite $report, "not-started\n";
  exit 127;
}
close $_ for STDIN, $outEnd, $errEnd;
$0 = "divisi-init";

my ($stopping, $status, $reaped);
my @pipes = ($out, $err);
$| = 1;
$SIG{TERM} = sub { $stopping = 1; kill TERM => -1 };
$SIG{CHLD} = sub {};
syswrite $report, "started\n";
until (defined $status && (!$stopping || $reaped < 0)) {
  # A child's end interrupts the wait. The timeout is for one that ends just before it.
  relay(0.1) if @pipes;
  while (($reaped = waitpid -1, @pipes || defined $status && !$stopping ? $NOHANG : 0) > 0) {
    $status = $? if $reaped == $command;
  }
}
kill KILL => -1;
relay(undef) while @pipes;
syswrite $report, "signalled\n" if $status & 127;
exit $status >> 8;

sub readable {
  my ($timeout, @files) = @_;
  my $set = "";
  vec($set, fileno $_, 1) = 1 for @files;
  return select($set, undef, undef, $timeout) > 0 ? grep { vec $set, fileno $_, 1 } @files : ();
}

sub relay {
  for my $pipe (readable(shift, @pipes)) {
    sysread $pipe, my $text, 65536 or @pipes = grep { $_ != $pipe } @pipes;
    print { $pipe == $out ? *STDOUT : *STDERR } $text;
  }
}
`;
