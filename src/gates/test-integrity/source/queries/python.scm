(comment) @comment
(_ . (expression_statement (string)) @comment)
[(import_statement) (import_from_statement)] @import
(function_definition name: (_) @title body: (_) @body (#match? @title "^test")) @test
(function_definition body: (block [(function_definition) @not-test (decorated_definition (function_definition) @not-test)]))
(decorated_definition (decorator) @_mark (function_definition) @not-test (#match? @_mark "fixture"))
[(call) (raise_statement) (import_statement) (import_from_statement)] @call
[(assert_statement) (if_statement consequence: (block (raise_statement)))] @assertion
(call function: (_) @_f (#match? @_f "(^|\\.)_?assert\\w*$|^(pytest\\.(raises|warns|fail)|self\\.fail\\w*)$")) @assertion
(if_statement consequence: (_) @_then (#match? @_then "^sys\\.exit\\([^0)]")) @assertion
(decorated_definition (decorator) @_mark (#match? @_mark "^@[.\\w]*\\b(skip\\b|expectedFailure|xfail($|\\(\\s*(reason|strict|\\)))|skip[iI]f\\(True)")) @skip
(decorated_definition (decorator) @_mark (#match? @_mark "^@[.\\w]*\\b(skip|xfail)")) @skip.maybe
(call function: (_) @_f (#match? @_f "^(pytest\\.(skip|xfail)|self\\.skipTest|[.\\w]*SkipTest)$")) @skip
(call function: (_) @_f (#eq? @_f "pytest.importorskip")) @skip.maybe
(module (_) @skip.file (#match? @skip.file "^(pytestmark\\b.*\\b(skip|xfail)\\b|pytest\\.skip\\(|raise .*SkipTest|__test__ *= *False)"))
(module (_) @skip.file.maybe (#match? @skip.file.maybe "^pytestmark\\b.*skipif"))
(module (_) @skip.file . (_) (#match? @skip.file "^(sys\\.|os\\._)?exit\\(0?\\)"))
(if_statement condition: (false) consequence: (_) @dead @skip.within)
((return_statement) @return (#eq? @return "return"))
(try_statement body: (_) @caught (except_clause) @_handler (#match? @_handler "^except(:| (Base)?Exception| AssertionError)") (#not-match? @_handler "assert|raise|fail"))
(module [(expression_statement (call) @start) (if_statement consequence: (block (expression_statement) @start))])
