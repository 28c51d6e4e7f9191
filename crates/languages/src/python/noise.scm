[(if_statement) (for_statement) (function_definition)] @guard
((comment) @noise.line @exemption (#match? @noise.line "(?i)pragma:? *no ?cover"))

; Logging, warnings and waiting.
((expression_statement [(call function: (_) @_callee) (await (call function: (_) @_callee))]) @noise
  (#match? @_callee "(?i)(^|[._])(log|logger|logging|warnings)(\\(.*\\))?\\.\\w+$|(^|\\.)(warn|_?log|_?debug|sleep|print_exc)$|stderr\\.\\w+$"))
((expression_statement (call arguments: (argument_list (keyword_argument) @_keyword))) @noise
  (#match? @_keyword "^(file *= *(sys\\.)?stderr|err *= *True)$"))
((expression_statement (assignment right: (call function: (_) @_callee))) @noise
  (#match? @_callee "(getLogger|get_logger|TypeVar|ParamSpec|NewType)$"))

; Code for type checkers, for other platforms, and for what cannot happen.
((if_statement condition: (_) @_condition) @noise
  (#match? @_condition "^__name__ *==|TYPE_CHECKING|sys\\.(platform|version_info)|os\\.name|platform\\.system|(?i:^(not )?(is_)?(windows|win|pypy)$)"))
((except_clause value: (_) @_error) @noise (#match? @_error "^(ImportError|ModuleNotFoundError|KeyboardInterrupt)$"))
((import_from_statement module_name: (_) @_module) @noise (#match? @_module "^(typing|typing_extensions|collections\\.abc)$"))
((raise_statement) @noise (#match? @noise "^raise (NotImplementedError|AssertionError)|(?i:unreachable)"))
(assert_statement) @noise
(expression_statement [(ellipsis) (assignment !right)]) @noise
((expression_statement (assignment left: (_) @_name)) @noise (#match? @_name "^__(all|author|slots)__$|(?i)^_*version(_info|_tuple|__)?$"))
((function_definition name: (_) @_name) @noise (#eq? @_name "__repr__"))
(decorator) @fixed

; The wording of messages, and numbers that only tune.
(raise_statement (call arguments: (argument_list [(string) (concatenated_string) (binary_operator)] @noise)))
(raise_statement) @fixed
((expression_statement (augmented_assignment left: (_) @_name)) @noise (#match? @_name "(^|[_.])(msg|message)$"))
((expression_statement (call function: (_) @_callee)) @fixed (#match? @_callee "(^|\\.)(print|echo|secho|close|flush)$"))
([(keyword_argument name: (_) @_name) (default_parameter name: (_) @_name) (typed_default_parameter name: (_) @_name)
  (assignment left: (_) @_name) (pair key: (_) @_name)] @fixed
  (#match? @_name "(?i)timeout|delay|interval|backoff|(chunk|buffer|buf|cache|max|block)_?size|capacity|stacklevel|indent|(^|[_.\"'])(msg|message|help|description|metavar|verbose)[\"']?$"))
((assignment left: (identifier) @_name right: (integer) @fixed) (#match? @_name "(?i)max|limit|threshold"))

; Changes that seldom make a difference: to a cache, an index, a sentinel, a start from zero, a loop's bound.
((expression_statement [(assignment left: (_) @_name) (call function: (_) @_name)]) @fixed (#match? @_name "(?i)cache|memo\\b"))
(subscript subscript: (integer) @fixed)
([(unary_operator) @fixed (assignment right: (integer) @fixed)] (#any-of? @fixed "-1" "0"))
(while_statement condition: (boolean_operator operator: _ @fixed))
(while_statement condition: [(comparison_operator) @tie (boolean_operator (comparison_operator) @tie)])
((comparison_operator (integer) @fixed) @tie (#eq? @fixed "0"))

; A method that only delegates, and a count that starts over.
((function_definition body: (block) @_body) @trivial
  (#match? @_body "^(\"\"\"([^\"]|\"[^\"]|\"\"[^\"])*\"\"\"\\s*)?(return )?(self|super\\(\\))(\\.\\w+)+(\\([a-z_*, =]*\\))?$"))
((expression_statement (assignment left: (attribute) right: (_) @_value)) @trivial (#eq? @_value "0"))

; Survivors here are seldom worth a test: a number or flag that is only handed on, and a reset.
[(argument_list [(integer) (true) (false)] @minor) (keyword_argument [(integer) (true) (false)] @minor) (slice) @minor]
((expression_statement (assignment right: (_) @_value)) @minor (#any-of? @_value "None" "[]" "{}" "\"\"" "''"))

; Changes that would make no difference.
(while_statement condition: (true) @fixed)
((binary_operator operator: _ @fixed right: (integer) @_right) (#eq? @_right "0"))
((binary_operator operator: ["*" "/" "//"] @fixed right: (integer) @_right) (#eq? @_right "1"))
((if_statement condition: (comparison_operator (_) @_operand) @tie
   consequence: (block [(return_statement (_) @_value) (expression_statement (assignment right: (_) @_value))]))
  (#eq? @_value @_operand))
((conditional_expression . (_) @_value . (comparison_operator (_) @_operand) @tie) (#eq? @_value @_operand))
