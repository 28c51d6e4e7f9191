[(if_statement) (foreach_statement) (function_definition) (method_declaration)] @guard

; Logging and waiting.
((expression_statement) @noise
  (#match? @noise "(?i)^(@?\\\\?(error_log|trigger_error|trigger_deprecation|u?sleep|assert)\\(|Log::|\\$(this->)?log(ger)?\\??->)"))

; Code for other platforms, and for what cannot happen.
((if_statement condition: (_) @_condition) @noise
  (#match? @_condition "PHP_(OS|VERSION|SAPI|INT_SIZE)|DIRECTORY_SEPARATOR *[=!]=|extension_loaded"))
((method_declaration name: (_) @_name) @noise (#eq? @_name "__debugInfo"))

; The wording of messages, and numbers that only tune.
(throw_expression (object_creation_expression (arguments) @noise))
((assignment_expression left: (_) @_name) @fixed (#match? @_name "(?i)timeout|delay|interval|backoff|(chunk|buffer|cache)_?size|message"))
((expression_statement) @fixed (#match? @fixed "^(require|include|\\\\?(fclose|fflush|define)\\()"))

; Changes that would make no difference.
(while_statement condition: (parenthesized_expression (boolean) @fixed))
((binary_expression operator: ["+" "-"] @fixed right: (integer) @_right) (#eq? @_right "0"))
((conditional_expression condition: (binary_expression (_) @_operand) @tie body: (_) @_value) (#eq? @_value @_operand))
((if_statement condition: (parenthesized_expression (binary_expression (_) @_operand) @tie)
   body: (compound_statement [(return_statement (_) @_value) (expression_statement (assignment_expression right: (_) @_value))]))
  (#eq? @_value @_operand))
