(comment) @comment
(using_directive) @import
(method_declaration (attribute_list (attribute name: (_) @_mark)) name: (_) @title body: (_) @body (#match? @_mark "(Fact|Theory|Test|TestCase|TestCaseSource|TestMethod)$")) @test
[(invocation_expression) (object_creation_expression) (throw_statement)] @call
(invocation_expression function: (_) @_f (#match? @_f "^\\w*Assert\\w*\\b|\\.Should\\w*(\\(\\)[.\\w]+)?$")) @assertion
(_ (attribute_list (attribute) @_mark) (#match? @_mark "^(Ignore|Explicit)\\b|^(Fact|Theory)\\(.*\\bSkip *=")) @skip
(invocation_expression function: (_) @_f (#match? @_f "^Assert\\.(Ignore|Inconclusive|Skip)$")) @skip
((return_statement) @return (#eq? @return "return;"))
