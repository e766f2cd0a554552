(comment) @comment
(call method: (_) @_name (#match? @_name "^require(_relative)?$")) @import
(method name: (_) @title (#match? @title "^test_")) @test
(call !receiver method: (_) @_name arguments: (argument_list . (string) @title) block: (_) @body (#match? @_name "^[xf]?(it|test|specify|scenario)$")) @test
[(call) (body_statement (identifier))] @call
((call) @assertion (#match? @assertion "^(assert|refute|expect\\b|is_expected|flunk)"))
(call method: (_) @_name (#match? @_name "^(must_|wont_|should(_not)?$)")) @assertion
(call !receiver method: (_) @_name (#match? @_name "^(skip|pending|omit|x(it|specify|describe|context))$")) @skip
([(body_statement (identifier) @skip) (then (identifier) @skip) (if_modifier body: (identifier) @skip) (unless_modifier body: (identifier) @skip)] (#match? @skip "^(skip|pending)$"))
(call arguments: (argument_list (_) @_tag) block: (_) (#match? @_tag "^(:skip$|skip: (true|[\"']))")) @skip
(call !receiver method: (_) @focus (#match? @focus "^f(it|describe|context)$"))
((return) @return (#eq? @return "return"))
