(comment) @comment
(command) @call
(test_command) @assertion
([(command) (pipeline)] @assertion (#match? @assertion "(^|\\| ?)(test |grep |diff |cmp |assert)"))
(program (command) @skip.file . (_) (#match? @skip.file "^exit( 0)?$"))
