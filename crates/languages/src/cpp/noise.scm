[(if_statement) (for_statement) (for_range_loop) (function_definition)] @guard
; Code for another platform.
([(preproc_ifdef name: (_) @_condition !alternative) (preproc_if condition: (_) @_condition !alternative)] @noise
  (#match? @_condition "^(defined[ (]*)?(_WIN(32|64)|_MSC_VER|__APPLE__|__ANDROID__)\\)?$") (#not-match? @noise "^#\\s*ifndef"))

; Logging, wording and what cannot happen.
((expression_statement) @noise
  (#match? @noise "^((std::)?(cerr|clog)\\b|(std::)?fprintf\\(\\s*stderr|perror\\(|[DV]?LOG(_\\w+)?\\(|spdlog::|assert\\(|\\(void\\)\\s*\\w+;|(std::|__builtin_)(abort|unreachable)\\()"))
(throw_statement (call_expression arguments: (argument_list (string_literal) @noise)))
; Only a sanitizer would notice these.
((expression_statement) @fixed (#match? @fixed "^(delete\\b|(std::)?(\\w*free|f?close|fflush)\\(|[\\w.>-]+(\\.|->)(reserve|shrink_to_fit|lock|unlock|flush|close)\\()"))

; Changes that might not compile, or would make no difference.
[(initializer_list) (sizeof_expression) (field_initializer_list)] @fixed
(subscript_argument_list (number_literal) @fixed)
((declaration . (_) @_word) @fixed (#eq? @_word "static"))
((declaration (type_qualifier) declarator: (init_declarator value: (number_literal))) @fixed)
(if_statement "constexpr" condition: (_) @fixed)
((conditional_expression condition: (binary_expression (_) @_operand) @tie consequence: (_) @_value) (#eq? @_value @_operand))
((if_statement condition: (condition_clause value: (binary_expression (_) @_operand) @tie)
   consequence: [(return_statement (_) @_value) (expression_statement (assignment_expression right: (_) @_value))
     (compound_statement . [(return_statement (_) @_value) (expression_statement (assignment_expression right: (_) @_value))])])
  (#eq? @_value @_operand))
