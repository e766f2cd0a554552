(comment) @comment
(import_statement) @import
(program (_ (variable_declarator value: (_) @_value)) @import (#match? @_value "^require\\([^()]*\\)[.\\w]*$"))
(call_expression function: (_) @_f arguments: (arguments . (_) @title [(arrow_function body: (_) @body) (function_expression body: (_) @body) (identifier) (call_expression)])
  (#match? @_f "^(t\\.|Deno\\.)?[xf]?(it|test|specify)\\s*($|\\.(?!describe|step|before|after|extend|use))")) @test
[(call_expression) (new_expression) (throw_statement) (await_expression)] @call
(call_expression function: (_) @_f (#match? @_f "^(assert|expect|should\\b|(deep|strict|not|deepStrict)?[eE]qual$|ok$|t\\.(?!test|skip|todo|end|plan|mock|log|teardown|after|before)(assert\\.)?\\w+$)|\\.(expect|assert\\w*|should\\.[.\\w]+)$")) @assertion
(expression_statement (member_expression) @assertion (#match? @assertion "^expect\\(|\\.should\\."))
(if_statement consequence: (_) @_then (#match? @_then "^[^}]{0,200}\\b(throw |process\\.exit(\\([^0)]|Code))")) @assertion
(call_expression function: (_) @_f (#match? @_f "^x(it|test|describe|context)\\b|^(it|test|describe|context|suite|specify|t|this|ctx)\\b[.\\w\\s]*\\.(skip|todo|fixme|failing|fails)\\b")) @skip
(call_expression function: (_) @_f (#match? @_f "^(it|test|describe|suite)\\b[.\\w\\s]*\\.(skipIf|runIf)\\b")) @skip.maybe
(call_expression function: (_) @_f arguments: (arguments (object (pair) @_option)) (#match? @_f "^(t\\.)?(it|test|describe|suite)$") (#match? @_option "^(skip|todo): *(true|[\"'`])")) @skip
(call_expression function: (_) @_f arguments: (arguments (object (pair) @_option)) (#match? @_f "^(t\\.)?(it|test|describe|suite)$") (#match? @_option "^(skip|todo):(?! *false)")) @skip.maybe
(if_statement condition: (_) @_if consequence: (_) @dead @skip.within (#match? @_if "^\\((false|0)\\)$"))
(program (_ (variable_declarator) @skip.file) (#match? @skip.file "^(it|test|describe) = [.\\w]+\\.(skip|todo)$"))
(program [(expression_statement) (return_statement)] @skip.file . (_) (#match? @skip.file "^(process\\.exit\\(0?\\)|return);?$"))
; Node's runner starts a file's tests only after its last line.
((program (expression_statement) @skip.file) @_file (#match? @skip.file "^process\\.exit\\(0?\\)") (#match? @_file "node:test"))
(call_expression function: (_) @focus arguments: (arguments . [(string) (template_string)]) (#match? @focus "^f(it|describe)$|^(it|test|describe|context|suite)\\b[.\\w\\s]*\\.only\\b"))
(call_expression function: (_) @_f arguments: (arguments (object (pair) @focus)) (#match? @_f "^(it|test|describe|suite)$") (#match? @focus "^only: *true"))
((return_statement) @return (#match? @return "^return( done\\(\\))?;?$"))
(try_statement body: (_) @caught handler: (_) @_handler (#not-match? @_handler "assert|expect|should|throw|fail|done\\(\\w|reject|exit|\\bt\\."))
(program (expression_statement) @start)
