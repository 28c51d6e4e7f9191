([(method name: (_) @_name body: (body_statement)) (singleton_method name: (_) @_name body: (body_statement))] @stub
  (#not-eq? @_name "initialize") (#set! to "nil") (#set! wrap "return nil if $on; "))
([(method name: (_) @_name) (singleton_method name: (_) @_name)] @stub
  (#not-eq? @_name "initialize") (#set! to "nil") (#set! wrap "($on ? nil : ($self))"))

([(binary) (integer) (float) (true) (false) (string)] @switch (#set! wrap "($on ? ($copy) : ($self))"))

((binary operator: _ @mutate) (#set! boundary) (#set! swap "< to <=, <= to <, > to >=, >= to >"))
((binary operator: _ @mutate) (#set! swap "&& to ||, and to or, == to !=, != to ==, < to >=, <= to >, > to <=, >= to <"))
([(if condition: (_) @mutate) (unless condition: (_) @mutate) (elsif condition: (_) @mutate) (while condition: (_) @mutate)
  (if_modifier condition: (_) @mutate) (unless_modifier condition: (_) @mutate) (conditional condition: (_) @mutate)]
  (#set! negate "!") (#set! wrap "($on != !!($self))"))
((binary operator: _ @mutate) @_whole (#not-match? @_whole "^[\"']|[\"']$") (#set! swap "+ to -, - to +, * to /, / to *"))

([(true) (false)] @mutate (#set! swap "true to false, false to true"))
[(integer) (float)] @mutate
; A string with a space in it is taken for a message.
([(assignment right: (string) @mutate) (pair value: (string) @mutate) (array (string) @mutate) (conditional (string) @mutate)
  (return (argument_list (string) @mutate)) (body_statement (string) @mutate) (then (string) @mutate) (else (string) @mutate)]
  (#match? @mutate "^[\"'][^\\s]*$"))

([(body_statement [(call) (operator_assignment) (yield) (assignment left: [(instance_variable) (call) (element_reference)])] @mutate)
  (then [(call) (operator_assignment) (yield) (assignment left: [(instance_variable) (call) (element_reference)])] @mutate)
  (else [(call) (operator_assignment) (yield) (assignment left: [(instance_variable) (call) (element_reference)])] @mutate)
  (do [(call) (operator_assignment)] @mutate)]
  (#not-match? @mutate "^\\w+ def\\b") (#set! to "nil") (#set! wrap "(($self) unless $on)"))

([(body_statement [(call) (operator_assignment)] @restore) (then [(call) (operator_assignment)] @restore)]
  (#not-match? @restore "<<[~-]?['\"A-Z]") (#set! wrap "($copy) if $on; $self"))
