[(line_comment) (block_comment)] @comment
[(import_declaration) (package_declaration)] @import
(method_declaration (modifiers (_ name: (_) @_mark)) name: (_) @title body: (_) @body (#match? @_mark "Test(Factory|Template)?$")) @test
((program (class_declaration superclass: (_) @_base body: (_ (method_declaration name: (_) @title parameters: (_) @_none body: (_) @body) @test))) (#match? @_base "Test") (#match? @title "^test") (#eq? @_none "()"))
[(method_invocation) (object_creation_expression) (throw_statement)] @call
(assert_statement) @assertion
((method_invocation) @assertion (#match? @assertion "^(\\w+\\.)*(assert\\w*|verify\\w*|fail)\\("))
(_ (modifiers (_) @_mark) (#match? @_mark "^@[.\\w]*\\b(Disabled|Ignore)\\b|^@Test.*enabled *= *false")) @skip
(_ (modifiers (_) @_mark) (#match? @_mark "^@(Disabled|Enabled)\\w")) @skip.maybe
(method_invocation name: (_) @_name (#match? @_name "^assume(True|False|That)$")) @skip.maybe
(if_statement condition: (_ (false)) consequence: (_) @dead)
((return_statement) @return (#eq? @return "return;"))
(try_statement body: (_) @caught (catch_clause) @_handler (#match? @_handler "^catch *\\((Throwable|AssertionError)") (#not-match? @_handler "assert|throw |fail"))
