[(if_statement) (for_statement) (for_in_statement) (function_declaration) (method_definition) (arrow_function)] @guard
((comment) @noise.next @exemption (#match? @noise.next "(istanbul|c8|v8|coverage) ignore (next|if|else)"))
((program (comment) @_comment) @noise @exemption (#match? @_comment "(istanbul|c8|v8) ignore file"))

; Logging, warnings and waiting.
((expression_statement [(call_expression function: (_) @_callee) (await_expression (call_expression function: (_) @_callee))]) @noise
  (#match? @_callee "(?i)(^|[._#])(console|log|logger|stderr)\\??\\.\\w+$|(^|[.#])(log|debug|warn|warning|emitWarning|deprecate|sleep|delay|assert|invariant|assertNever|captureStackTrace)$"))

; Code for other platforms, and for what cannot happen.
((if_statement condition: (_) @_condition) @noise
  (#match? @_condition "require\\.main|import\\.meta\\.main|process\\.platform|isWindows|NODE_ENV|__DEV__"))
((throw_statement) @noise (#match? @noise "(?i)unreachable|not implemented"))

; Names that are only handed on.
(export_statement source: (_)) @noise

; The wording of messages, and numbers that only tune.
(throw_statement (new_expression arguments: (arguments [(string) (template_string) (binary_expression)] @noise)))
[(throw_statement) (import_statement) (decorator) (template_string)] @fixed
((call_expression function: (_) @_callee arguments: (arguments (_) . [(number) (binary_expression)] @fixed .))
  (#match? @_callee "set(Timeout|Interval)$|JSON\\.stringify|parseInt$"))
([(pair key: (_) @_name) (variable_declarator name: (_) @_name) (assignment_expression left: (_) @_name)
  (assignment_pattern left: (_) @_name) (object_assignment_pattern left: (_) @_name)] @fixed @_whole
  (#match? @_name "(?i)timeout|delay|interval|backoff|(chunk|buffer|cache)_?size|capacity|(msg|message|description|displayName)$|^this\\.name$")
  (#not-match? @_whole "=>|function"))
((variable_declarator name: (_) @_name value: (number) @fixed) (#match? @_name "(?i)max|limit|threshold"))

; Changes that seldom make a difference: to a cache, an index, a sentinel, a start from zero, a loop's bound.
((expression_statement [(assignment_expression left: (_) @_name) (call_expression function: (member_expression) @_name)]) @fixed @_whole
  (#match? @_name "(?i)cache|memo\\b") (#not-match? @_whole "=>|function"))
(subscript_expression index: (number) @fixed)
([(unary_expression) @fixed (variable_declarator value: (number) @fixed)] (#any-of? @fixed "-1" "0"))
[(for_statement initializer: (_) @fixed) (for_statement condition: (_) @fixed) (for_statement increment: (_) @fixed)]
(while_statement condition: (parenthesized_expression [(binary_expression) @tie (binary_expression (binary_expression) @tie)]))
((binary_expression (number) @fixed) @tie (#eq? @fixed "0"))

; A method that only delegates, and the first value of a flag.
((method_definition body: (statement_block . (statement) @_only .)) @trivial
  (#match? @_only "^(return )?(this|super)(\\.#?\\w+)+(\\([a-zA-Z_., ]*\\))?;?$"))
(lexical_declaration "let" . (variable_declarator value: [(true) (false)]) .) @trivial

; Survivors here are seldom worth a test: a number or flag that is only handed on, and a reset.
(arguments [(number) (true) (false)] @minor)
((expression_statement (assignment_expression right: (_) @_value)) @minor (#any-of? @_value "null" "undefined" "[]" "{}" "\"\"" "''"))

; Where no expression can go, and changes that would make no difference.
[(pair key: (_) @fixed) (pair_pattern key: (_) @fixed) (method_definition name: (_) @fixed)]
(while_statement condition: (parenthesized_expression (true)) @fixed)
((unary_expression operator: "void") @fixed)
((binary_expression operator: ["+" "-"] @fixed right: (number) @_right) (#eq? @_right "0"))
((binary_expression operator: ["*" "/"] @fixed right: (number) @_right) (#eq? @_right "1"))
((ternary_expression condition: (binary_expression (_) @_operand) @tie consequence: (_) @_value)
  (#eq? @_value @_operand))
((if_statement condition: (parenthesized_expression (binary_expression (_) @_operand) @tie)
   consequence: [(return_statement (_) @_value) (expression_statement (assignment_expression right: (_) @_value))
     (statement_block [(return_statement (_) @_value) (expression_statement (assignment_expression right: (_) @_value))])])
  (#eq? @_value @_operand))
