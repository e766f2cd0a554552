; A captured attribute stands for itself and the item that follows it.
[(line_comment) (block_comment)] @comment
(use_declaration) @import
((attribute_item) @test (#match? @test "^#\\[(\\w+::)*(test|rstest|quickcheck)\\b"))
((attribute_item) @test-only (#match? @test-only "^#\\[cfg\\((all\\()?test\\b"))
[(call_expression) (macro_invocation)] @call
(macro_invocation macro: (_) @_name (#match? @_name "assert|^panic$")) @assertion
(call_expression function: (identifier) @_name (#match? @_name "^assert")) @assertion
((attribute_item) @skip (#match? @skip "^#\\[(ignore|cfg\\((any\\(\\)|false)\\))"))
((attribute_item) @skip.maybe (#match? @skip.maybe "^#\\[(cfg_attr\\(.*ignore|cfg\\((?!test\\)))"))
(source_file (inner_attribute_item) @skip.file.maybe (#match? @skip.file.maybe "^#!\\[cfg\\((?!test\\))"))
(if_expression condition: (_) @_if consequence: (_) @dead (#eq? @_if "false"))
((expression_statement) @return (#match? @return "^return( Ok\\(\\(\\)\\))?;$"))
