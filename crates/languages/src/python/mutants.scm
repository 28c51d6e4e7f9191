; A bare `return`, since an asynchronous generator may return no value.
((function_definition) @stub (#set! to "return None") (#set! wrap "if $on: return$break"))

([(comparison_operator) (boolean_operator) (binary_operator) (integer) (float) (true) (false) (string) (call)] @switch
  (#set! wrap "(($copy) if $on else ($self))"))

((comparison_operator operators: _ @mutate) (#set! boundary) (#set! swap "< to <=, <= to <, > to >=, >= to >"))
((boolean_operator operator: "and" @mutate) (#set! to "or"))
((comparison_operator operators: _ @mutate)
  (#set! swap "== to !=, != to ==, in to not in, not in to in, is to is not, is not to is, < to >=, <= to >, > to <=, >= to <"))
([(if_statement condition: (_) @mutate) (elif_clause condition: (_) @mutate) (while_statement condition: (_) @mutate)
  (if_clause (_) @mutate) (conditional_expression . (_) . (_) @mutate)]
  (#set! negate "not ") (#set! wrap "($on != (not not ($self)))"))
((binary_operator operator: _ @mutate) @_whole (#not-match? @_whole "^\\w*[\"']|[\"']$")
  (#set! swap "+ to -, - to +, * to /, / to *, // to *"))

((expression_statement [(call) (await) (yield)] @mutate) (#set! to "pass") (#set! wrap "($on or ($self))"))
((expression_statement (augmented_assignment)) @mutate (#set! alone) (#set! to "pass") (#set! wrap "if not $on: $self"))

([(true) (false)] @mutate (#set! swap "True to False, False to True"))
[(integer) (float)] @mutate
(return_statement (string) @mutate)
; A string with a space in it is taken for a message.
([(assignment right: (string) @mutate) (pair value: (string) @mutate) (list (string) @mutate) (tuple (string) @mutate)
  (set (string) @mutate) (expression_list (string) @mutate) (conditional_expression (string) @mutate)]
  (#not-match? @mutate "\\s|^[rR]"))

([(expression_statement (assignment left: [(attribute) (subscript)])) (delete_statement) (raise_statement)] @mutate
  (#set! alone) (#set! to "pass") (#set! wrap "if not $on: $self"))

; A call that evens out a value, which a rewritten test might now do for the code.
((call function: (attribute object: (_) @inner attribute: (_) @_name) arguments: (_) @_none) @mutate
  (#eq? @_none "()") (#any-of? @_name "lower" "upper" "casefold" "strip" "lstrip" "rstrip" "copy"))
((call function: (identifier) @_name arguments: (argument_list . (identifier) @inner .)) @mutate (#any-of? @_name "sorted" "abs" "list"))

((expression_statement [(call) (await) (augmented_assignment) (assignment left: [(attribute) (subscript)])]) @restore
  (#set! wrap "if $on: $copy$break$self"))

[(default_parameter) (typed_default_parameter)] @early
