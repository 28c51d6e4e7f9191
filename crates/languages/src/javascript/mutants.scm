((arrow_function body: (expression)) @stub (#set! to "undefined") (#set! wrap "$on ? $to : $self"))
((method_definition name: (_) @_name) @stub (#not-eq? @_name "constructor")
  (#set! to "{ return; }") (#set! wrap "if ($on) return; "))
([(function_declaration) (generator_function_declaration) (function_expression) (arrow_function)] @stub
  (#set! to "{ return; }") (#set! wrap "if ($on) return; "))

([(binary_expression) (number) (true) (false) (string) (call_expression)] @switch (#set! wrap "($on ? ($copy) : $self)"))

((binary_expression operator: _ @mutate) (#set! boundary) (#set! swap "< to <=, <= to <, > to >=, >= to >"))
((if_statement condition: (parenthesized_expression (binary_expression operator: "&&" @mutate))) (#set! to "||"))
((binary_expression operator: _ @mutate) (#set! swap "=== to !==, !== to ===, == to !=, != to ==, < to >=, <= to >, > to <=, >= to <"))
([(if_statement condition: (parenthesized_expression (expression) @mutate))
  (while_statement condition: (parenthesized_expression (expression) @mutate)) (ternary_expression condition: (_) @mutate)]
  (#set! negate "!") (#set! wrap "($on !== !!($self))"))
((binary_expression operator: _ @mutate) @_whole (#not-match? @_whole "[\"'`]\\s*\\+|\\+\\s*[\"'`]")
  (#set! swap "+ to -, - to +, * to /, / to *"))

((expression_statement [(call_expression) (await_expression) (augmented_assignment_expression) (update_expression)] @mutate)
  (#not-match? @mutate "^super\\(|^(jest|vi)\\.") (#set! to "") (#set! wrap "$on || ($self)"))

([(true) (false)] @mutate (#set! swap "true to false, false to true"))
(number) @mutate
(return_statement (string) @mutate)
; A string with a space in it is taken for a message.
([(variable_declarator value: (string) @mutate) (assignment_expression right: (string) @mutate) (pair value: (string) @mutate)
  (array (string) @mutate) (ternary_expression (string) @mutate) (arrow_function body: (string) @mutate)]
  (#not-match? @mutate "\\s"))

((expression_statement (assignment_expression) @mutate)
  (#not-match? @mutate "^(module\\.)?exports\\b") (#set! to "") (#set! wrap "$on || ($self)"))

; A call that evens out a value, which a rewritten test might now do for the code.
((call_expression function: (member_expression object: (_) @inner property: (_) @_name) arguments: (_) @_none) @mutate
  (#eq? @_none "()") (#not-match? @mutate "\\?\\.") (#match? @_name "^(to(Lower|Upper)Case|trim\\w*|sort|toSorted|slice)$"))

((expression_statement [(call_expression) (augmented_assignment_expression) (update_expression) (assignment_expression)]) @restore
  (#set! wrap "if ($on) { $copy } $self"))
