[(if_statement !initializer) (for_statement) (function_declaration) (method_declaration)] @guard
((source_file (comment) @_comment) @noise
  (#match? @_comment "^//(go:| \\+)build ")
  (#not-match? @_comment "build (linux|unix|!windows|go1\\.\\d+)\\s*$"))
((if_statement condition: (_) @_condition) @noise (#match? @_condition "runtime\\.GOOS"))

; Helpers for tests, in a package that is built as source.
([(function_declaration parameters: (_) @_parameters) (method_declaration parameters: (_) @_parameters)] @noise @exemption
  (#match? @_parameters "\\btesting\\.(T|TB|B|F)\\b"))

; An error that is only handed on.
((if_statement condition: (_) @fixed consequence: (block (statement_list (return_statement) @noise .)))
  (#match? @fixed "^\\w*[eE]rr != nil$") (#match? @noise "[eE]rr\\b|^return$"))

; Logging, wording, waiting and what cannot happen.
((expression_statement (call_expression function: (_) @_callee)) @noise
  (#match? @_callee "(?i)(^|\\.)(s?log|klog|glog|logger|logrus|zap)(\\(\\))?\\.|(^|\\.)((log|debug|warn|trace)f?|sleep|grow)$"))
((expression_statement) @noise (#match? @noise "^panic\\("))
((expression_statement (call_expression arguments: (argument_list . (_) @_first))) @noise (#eq? @_first "os.Stderr"))
((call_expression function: (_) @_callee arguments: (argument_list (interpreted_string_literal) @noise))
  (#match? @_callee "^(errors\\.\\w+|fmt\\.Errorf)$"))
((method_declaration name: (_) @_name) @noise (#match? @_name "^(Error|GoString)$"))
((call_expression function: (_) @_callee) @fixed (#match? @_callee "^(make|strconv\\.\\w+|os\\.(Mkdir\\w*|WriteFile|OpenFile))$"))
((expression_statement (call_expression function: (_) @_callee)) @fixed
  (#match? @_callee "^fmt\\.Print|\\.(R?Lock|R?Unlock|Close|Flush|Stop)$|^cancel$"))
((binary_expression operator: "*" (selector_expression operand: (_) @_package)) @fixed (#eq? @_package "time"))

; Changes that seldom make a difference: to a cache, a sentinel, a start from zero, a loop's bound.
([(assignment_statement left: (_) @_name) (expression_statement (call_expression function: (selector_expression) @_name))] @fixed @_whole
  (#match? @_name "(?i)cache|memo\\b|pool\\.") (#not-match? @_whole "func\\("))
([(unary_expression) @fixed (short_var_declaration right: (expression_list (int_literal) @fixed))] (#any-of? @fixed "-1" "0"))
(for_statement [(for_clause) (binary_expression)] @fixed)
((binary_expression (int_literal) @fixed) @tie (#eq? @fixed "0"))

; A method that only delegates.
((method_declaration body: (block (statement_list . (_) @_only .))) @trivial
  (#match? @_only "^(return )?\\w+(\\.\\w+)+(\\([a-zA-Z_., ]*\\))?$"))

; Survivors here are seldom worth a test: a number or flag that is only handed on, and a reset.
(argument_list [(int_literal) (true) (false)] @minor)
((literal_element (int_literal) @minor) (#eq? @minor "0"))
((assignment_statement right: (_) @_value) @minor (#match? @_value "^(nil|\"\"|\\S+\\{\\})$"))

; Callers do not look at what comes with an error.
((return_statement (expression_list [(true) (false) (int_literal)] @minor (_) @_last .))
  (#match? @_last "^(errors\\.New|fmt\\.Errorf)\\(|^(\\w+\\.)?Err[A-Z]\\w*$"))

; Changes that might not compile, or would make no difference.
[(keyed_element key: (_) @fixed) (index_expression index: (int_literal) @fixed) (slice_expression (int_literal) @fixed)]
((if_statement condition: (binary_expression (_) @_operand) @tie
   consequence: (block (statement_list [(return_statement (expression_list . (_) @_value))
     (assignment_statement right: (expression_list . (_) @_value))])))
  (#eq? @_value @_operand))
