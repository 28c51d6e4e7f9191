; A function that recovers from a panic returns zero values, whatever its types are.
([(function_declaration !result) (method_declaration !result)] @stub (#set! to "{ return }") (#set! wrap "if $on { return }; "))
([(function_declaration result: (_) @_type) (method_declaration result: (_) @_type)] @stub (#eq? @_type "bool")
  (#set! to "{ return false }") (#set! wrap "if $on { return false }; "))
([(function_declaration result: (_) @_type) (method_declaration result: (_) @_type)] @stub (#eq? @_type "string")
  (#set! to "{ return \"\" }") (#set! wrap "if $on { return \"\" }; "))
([(function_declaration result: (_) @_type) (method_declaration result: (_) @_type)] @stub (#match? @_type "^(u?int|float)\\d*$")
  (#set! to "{ return 0 }") (#set! wrap "if $on { return 0 }; "))
([(function_declaration result: (_) @_type) (method_declaration result: (_) @_type)] @stub (#match? @_type "^(error$|\\*|\\[\\]|map\\[)")
  (#set! to "{ return nil }") (#set! wrap "if $on { return nil }; "))
([(function_declaration) (method_declaration)] @stub
  (#set! to "{ return /* zero values */ }") (#set! wrap "if $on { defer func() { _ = recover() }(); panic(0) }; "))

; Go has no conditional expression, so a value is switched with its whole statement.
((binary_expression operator: ["<" "<=" ">" ">=" "==" "!="]) @switch (#set! wrap "($on && ($copy) || !$on && ($self))"))
((statement_list (return_statement) @switch) (#set! wrap "if $on { $copy }; $self"))
((statement_list (assignment_statement) @switch) (#set! wrap "if $on { $copy } else { $self }"))
((statement_list (short_var_declaration ":=" @replace) @switch)
  (#not-match? @switch "\\w\\(|<-") (#set! with "=") (#set! wrap "$self; if $on { $copy }"))

((binary_expression operator: _ @mutate) (#set! boundary) (#set! swap "< to <=, <= to <, > to >=, >= to >"))
; `go vet` rejects some changes to one side of `&&` or `||`, so the whole is turned round.
((if_statement condition: (binary_expression operator: _ @mutate)) (#set! swap "== to !=, != to =="))
((if_statement condition: (_) @mutate) (#set! negate "!") (#set! wrap "$on != bool($self)"))
((expression_list (binary_expression operator: _ @mutate)) (#set! swap "== to !=, != to ==, < to >=, <= to >, > to <=, >= to <"))
; `+` may join strings, and a constant may overflow.
((binary_expression operator: _ @mutate) @_whole (#not-match? @_whole "[Mm]ax|MAX|<<") (#set! swap "- to +, * to +, / to *"))

((statement_list [(expression_statement) (inc_statement) (dec_statement) (assignment_statement operator: ["+=" "-=" "|="])] @mutate)
  (#set! to "") (#set! wrap "if !$on { $self }"))

([(true) (false)] @mutate (#set! swap "true to false, false to true"))
[(int_literal) (float_literal)] @mutate
; A string with a space in it is taken for a message.
([(expression_list (interpreted_string_literal) @mutate) (literal_element (interpreted_string_literal) @mutate)]
  (#not-match? @mutate "\\s|^\"\"$"))

((statement_list (assignment_statement left: (_) @_left) @mutate) (#not-eq? @_left "_") (#set! to "") (#set! wrap "if !$on { $self }"))

; A call that evens out a value, which a rewritten test might now do for the code.
((call_expression function: (_) @_name arguments: (argument_list . (_) @inner .)) @mutate
  (#match? @_name "^strings\\.(ToLower|ToUpper|TrimSpace)$"))

((statement_list [(expression_statement) (inc_statement) (dec_statement) (assignment_statement)] @restore)
  (#set! wrap "if $on { $copy }; $self"))
