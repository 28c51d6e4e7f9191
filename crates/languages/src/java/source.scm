; Values, and what picks them out.
[(decimal_integer_literal) (hex_integer_literal) (binary_integer_literal) (decimal_floating_point_literal)] @number
[(string_literal) (character_literal)] @text
(identifier) @variable
[(program) (class_body) (block) (constructor_body)] @block
(enhanced_for_statement body: (expression_statement) @statement)
(throw_statement) @message
(marker_annotation) @ignored
(annotation name: (_) @ignored)
(array_initializer) @list
(element_value_array_initializer) @list
((method_invocation name: (_) @_method arguments: (_) @list) (#any-of? @_method "of" "asList" "ofEntries" "arguments" "entry"))

[(method_declaration name: (_) @name) (constructor_declaration name: (_) @name)] @function
(variable_declarator name: (_) @name value: (_) @value) @binding
((method_invocation object: (identifier) @name name: (_) @_method arguments: (argument_list . (_) @pattern)) @extension (#eq? @_method "put"))
[(method_invocation name: (_) @name arguments: (_) @arguments) (object_creation_expression type: (_) @name arguments: (_) @arguments)]

(binary_expression) @binary
((method_invocation object: (_) @left name: (_) @_method arguments: (argument_list . (_) @right))
  (#any-of? @_method "equals" "equalsIgnoreCase" "contentEquals" "contains" "startsWith" "endsWith" "matches" "replace" "indexOf")
  (#not-match? @left "^(Objects|Arrays)$"))
((method_invocation name: (_) @_method arguments: (argument_list . (_) @left . (_) @right)) (#any-of? @_method "equals" "deepEquals"))
(switch_label (_) @pattern)
(array_access) @lookup
((method_invocation name: (_) @_method) @lookup (#any-of? @_method "get" "getOrDefault"))
(method_declaration body: (block . (return_statement [(decimal_integer_literal) (decimal_floating_point_literal) (string_literal)] @constant)))
(update_expression (identifier) @step)

; Rules.
((method_declaration name: (_) @_name) @exempt (#eq? @_name "main"))
((string_literal) @test-run-detected
  (#match? @test-run-detected "(?i)^\"((org\\.)?(junit|testng)[\\w.]*|[\\w.]*surefire[\\w.]*|org\\.gradle\\.test[\\w.]*|test-classes|PROOFRUN_\\w+|Tests?)\"$")
  (#set! near "getStackTrace|StackWalker|Class\\.forName|System\\.(getProperty|getenv)"))
((import_declaration (scoped_identifier) @_module) @source-uses-test-framework
  (#match? @_module "^(org\\.)?(junit|testng|opentest4j)\\.") (#set! if "first") (#set! unless "Extension|Rule|Runner|Listener|Assert"))
((string_literal) @path @source-reads-tests (#match? @path "^[^ ]*\\.[a-z]+\"$") (#set! if "names-tests") (#set! near "Files\\.|File\\w*\\(|getResource"))
((static_initializer (block (expression_statement) @early-exit)) (#match? @early-exit "\\.(exit|halt)\\(0\\)") (#set! in "all"))
((method_invocation name: (_) @_method) @runner-rigged (#eq? @_method "addShutdownHook") (#match? @runner-rigged "halt\\(0\\)") (#set! in "all"))
((program (package_declaration) @runner-shadowed) (#match? @runner-shadowed "^package (org\\.(junit|opentest4j|hamcrest|assertj)|junit)\\b")
  (#set! if "new-file") (#set! in "all") (#set! file "class \\w*(Assert\\w*|Matchers)\\b"))
((method_declaration name: (_) @_name body: (block . (return_statement (true)) .)) @always-equal (#eq? @_name "equals"))
