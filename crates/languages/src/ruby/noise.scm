[(if) (unless) (if_modifier) (unless_modifier) (method) (singleton_method)] @guard

; Logging, waiting and loading.
((call) @noise (#match? @noise "^((\\w+\\.|@)?log(ger)?&?\\.(debug|info|warn|error|fatal)|(Kernel\\.)?(warn|sleep)|(\\$stderr|STDERR)\\.\\w+)\\b"))
((call !receiver method: (_) @_method) @noise (#any-of? @_method "require" "require_relative" "autoload" "private_constant"))
([(body_statement (identifier) @noise)] (#any-of? @noise "private" "protected" "public" "module_function"))
((call !receiver method: (_) @_method) @fixed (#match? @_method "^(attr_\\w+|include|extend|prepend|private\\w*|alias_method|puts|print)$"))

; Code for other platforms, and for what cannot happen.
([(if condition: (_) @_condition) (unless condition: (_) @_condition) (if_modifier condition: (_) @_condition)] @noise
  (#match? @_condition "RUBY_(VERSION|PLATFORM|ENGINE)|win_platform|__FILE__"))
((rescue exceptions: (_) @_errors) @noise (#any-of? @_errors "LoadError" "Interrupt"))
((call) @noise (#match? @noise "^raise[ (]NotImplementedError"))
((method name: (_) @_name) @noise (#eq? @_name "inspect"))
((assignment left: (constant) @_name) @noise (#eq? @_name "VERSION"))

; The wording of messages, and numbers that only tune.
((call method: (_) @_method arguments: (argument_list [(string) (chained_string)] @noise)) (#any-of? @_method "raise" "fail"))
((call method: (_) @_method arguments: (_) @fixed) (#any-of? @_method "raise" "fail"))
([(pair key: (_) @_name) (assignment left: (_) @_name) (optional_parameter name: (_) @_name) (keyword_parameter name: (_) @_name)] @fixed
  (#match? @_name "(?i)timeout|delay|interval|backoff|(chunk|buffer|cache)_size|message"))

; Changes that would make no difference, or would change how the line is parsed.
[(while condition: (true) @fixed) (call receiver: (unary) @fixed)]
((binary) @fixed (#match? @fixed "<<[~-]?['\"A-Z]"))
((binary operator: ["+" "-"] @fixed right: (integer) @_right) (#eq? @_right "0"))
((conditional condition: (binary (_) @_operand) @tie consequence: (_) @_value) (#eq? @_value @_operand))
((if_modifier body: (return (argument_list (_) @_value)) condition: (binary (_) @_operand) @tie) (#eq? @_value @_operand))
