(comment) @comment
[(namespace_use_declaration) (namespace_definition !body)] @import
(method_declaration name: (_) @title body: (_) @body (#match? @title "^test")) @test
(method_declaration attributes: (_) @_mark name: (_) @title body: (_) @body (#match? @_mark "\\bTest\\b")) @test
((comment) @_mark . (method_declaration name: (_) @title body: (_) @body) @test (#match? @_mark "@test\\b"))
(function_call_expression function: (_) @_f arguments: (_ . (argument) @title (argument (_ body: (_) @body))) (#match? @_f "^(it|test)$")) @test
[(function_call_expression) (member_call_expression) (scoped_call_expression) (object_creation_expression)] @call
(expression_statement (_) @assertion (#match? @assertion "^(\\$this->|\\w+::)?(assert|expect|fail)"))
(expression_statement (_) @skip (#match? @skip "^(\\$this->|\\w+::)markTest(Skipped|Incomplete)"))
(member_call_expression object: (_) @_test name: (_) @_name (#match? @_name "^(skip|todo)$") (#match? @_test "^(it|test)\\(")) @skip
((return_statement) @return (#eq? @return "return;"))
