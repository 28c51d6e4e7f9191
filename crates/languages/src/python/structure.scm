[(module) (block)] @block
(string) @string
["," ";" ":" "->"] @layout
(import_from_statement ["(" ")"] @layout)
(assignment right: (parenthesized_expression ["(" ")"] @layout))
(return_statement (parenthesized_expression ["(" ")"] @layout))
(if_statement condition: (parenthesized_expression ["(" ")"] @layout))

(future_import_statement) @preamble @noise
(expression_statement . [(string) (concatenated_string)] .) @preamble @noise
((module) @header
  (#set! wrap "hasattr(__import__('builtins'), '__proofrun_hit__') or exec(\"$runtime\", {})$break"))

((function_definition name: (_) @name body: (_) @body) @function (#set! wrap "$hit$break"))
((lambda body: (_) @body) @function (#set! wrap "($hit or ($self))"))
(decorated_definition) @scope

[(expression_statement) (return_statement) (raise_statement) (assert_statement) (delete_statement) (break_statement)
 (continue_statement) (import_statement) (import_from_statement)] @statement

; No statement can go before these on their line, so the marker goes into the first expression that they evaluate.
([(if_statement condition: (_) @marked)
  (elif_clause condition: (_) @marked)
  (while_statement condition: (_) @marked)
  (for_statement right: (_) @marked)] @statement
  (#set! wrap "($hit or ($self))"))
((match_statement . subject: (_) @marked) @statement (#set! wrap "($hit or ($self))"))
((with_statement (with_clause . (with_item [(as_pattern . (_) @marked) (call) @marked (attribute) @marked (identifier) @marked]))) @statement
  (#set! wrap "($hit or ($self))"))

; These are compiled from their source, or are no expressions.
((decorated_definition (decorator) @_decorator) @opaque (#match? @_decorator "jit\\b|vectorize|\\.script\\b|\\.kernel\\b"))
[(case_pattern) (type)] @opaque

(class_definition body: (_) @members)
((function_definition name: (_) @definition) (#not-match? @definition "^test") (#set! function))
((class_definition name: (_) @definition) (#not-match? @definition "^Test"))
(module (expression_statement (assignment left: (identifier) @definition)))
