[(if_statement) (for_statement) (enhanced_for_statement) (method_declaration)] @guard

; Logging, wording, waiting and what cannot happen.
((expression_statement) @noise
  (#match? @noise "^((this\\.)?(?i:log|logger)\\.|System\\.err\\.|Thread\\.sleep\\(|\\w+\\.printStackTrace\\(|Thread\\.currentThread\\(\\)\\.interrupt)"))
((throw_statement) @noise (#match? @noise "^throw new (AssertionError|UnsupportedOperationException)"))
((catch_clause (catch_formal_parameter) @_caught) @noise (#match? @_caught "^(final )?(Interrupted|CloneNotSupported|NoSuchAlgorithm|UnsupportedEncoding)Exception "))
(assert_statement) @noise
(throw_statement (object_creation_expression arguments: (argument_list [(string_literal) (binary_expression)] @noise)))
((method_declaration name: (_) @_name) @fixed (#eq? @_name "hashCode"))
((expression_statement (method_invocation name: (_) @_method)) @fixed (#any-of? @_method "close" "flush" "lock" "unlock" "ensureCapacity"))
((object_creation_expression type: (_) @_type arguments: (argument_list . (_) @fixed .)) (#match? @_type "^(StringBu|ArrayList|\\w*Hash(Map|Set))")
  (#not-match? @fixed "\""))

; Changes that might not compile: a constant may be narrowed or end a loop, and a condition may declare a variable.
[(while_statement condition: (parenthesized_expression (true)) @fixed) (array_initializer) @fixed]
((local_variable_declaration type: (_) @_type) @fixed (#any-of? @_type "byte" "short" "char"))
((if_statement condition: (_) @fixed) (#match? @fixed "instanceof +[\\w.<>?\\[\\]]+ +\\w"))
((if_statement condition: (parenthesized_expression (binary_expression (_) @_operand) @tie)
   consequence: (block [(return_statement (_) @_value) (expression_statement (assignment_expression right: (_) @_value))]))
  (#eq? @_value @_operand))
((ternary_expression condition: (binary_expression (_) @_operand) @tie consequence: (_) @_value) (#eq? @_value @_operand))
