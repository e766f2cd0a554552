/**
 * Process 1 of a sandbox, in Perl because that starts in about a millisecond and Node in forty. It listens on the
 * bridged ports before the command starts, and starts the bridge only when something connects.
 *
 * Arguments: Node, the bridge, the sockets' folder, the ports with commas between them, and then the command.
 * On descriptor 3 it reports `started`, and later `not-started` or `signalled` if so.
 */
export const initScript: string = String.raw`
my ($node, $bridge, $sockets, $ports) = splice @ARGV, 0, 4;
delete $ENV{PERL_BADLANG};
open my $report, ">&=", 3 or die "no descriptor 3: $!\n";

my ($INET, $INET6, $STREAM, $SETFD) = (2, 10, 1, 2);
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
  my $waiting = "";
  for (values %listeners) { vec($waiting, fileno $_, 1) = 1; fcntl $_, $SETFD, 0 }
  select $waiting, undef, undef, undef;
  open STDIN, "<", "/dev/null";
  %ENV = ();
  exec $node, $bridge, map { fileno($listeners{$_}) . ":$sockets/$_" } keys %listeners;
  die "cannot start the network bridge: $!\n";
}
%listeners = ();

my $command = fork // die "cannot fork: $!\n";
if (!$command) {
  exec { $ARGV[0] } @ARGV;
  syswrite $report, "not-started\n";
  exit 127;
}
close STDIN;
$0 = "divisi-init";

my ($stopping, $status);
$SIG{TERM} = sub { $stopping = 1; kill TERM => -1 };
syswrite $report, "started\n";
while ((my $ended = wait) > 0) {
  $status = $? if $ended == $command;
  last if defined $status && !$stopping;
}
syswrite $report, "signalled\n" if $status & 127;
exit $status >> 8;
`;
