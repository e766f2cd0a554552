((comment) @comment (#not-match? @comment "^//go:build"))
[(import_declaration) (package_clause)] @import
(source_file (_ name: (_) @title body: (_) @body) @test (#match? @title "^(Test(?!Main$)|Example|Fuzz)"))
(call_expression) @call
(call_expression function: (_) @_f (#match? @_f "^(tb?|b|f)\\.(Error|Fatal|Fail)|^(assert|require|[eE]xpect)")) @assertion
(if_statement consequence: (block (statement_list (expression_statement) @_then)) (#match? @_then "^(tb?|b|f)\\.(Error|Fatal|Fail)")) @assertion
(call_expression function: (_) @_f (#match? @_f "^(tb?|f|\\w+\\.T\\(\\))\\.Skip(f|Now)?$")) @skip
((comment) @skip.file.maybe (#match? @skip.file.maybe "^//(go:build| \\+build) "))
((comment) @skip.file (#match? @skip.file "^//go:build (ignore|never)"))
(if_statement condition: (false) consequence: (_) @dead)
((return_statement) @return (#eq? @return "return"))
((call_expression) @start (#eq? @start "m.Run()"))
