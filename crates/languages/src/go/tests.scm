[(source_file) (block) (statement_list)] @block
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @string
[(package_clause) "var" "const" "type"] @ignore
((expression_statement) @ignore (#match? @ignore "^\\w+\\.(Helper|Parallel|Logf?)\\([^(]*\\)$"))
((expression_statement) @log (#match? @log "^(fmt|log)\\.Print|^\\w+\\.Logf?\\("))
((argument_list . (_) @ignore) (#match? @ignore "^(t|tb|\\w+\\.T\\(\\))$"))
(keyed_element . (literal_element (identifier) @field))
(parameter_list) @parameters
[(func_literal) (function_declaration) (method_declaration)] @function

; Tests, and what they use. A method counts wherever its type does.
((function_declaration name: (_) @name) @hook (#any-of? @name "init" "TestMain"))
((function_declaration name: (_) @name) @test (#match? @name "^(Test|Example|Fuzz)($|[^a-z])"))
((method_declaration name: (_) @name) @test (#match? @name "^Test[^a-z]"))
((method_declaration name: (_) @name) @hook (#match? @name "^(Setup|TearDown)(Test|Suite)$"))
((call_expression function: (_) @_callee arguments: (argument_list . (_) @title . (func_literal) .)) @subtest (#match? @_callee "^\\w+\\.Run$"))
[(function_declaration name: (_) @name) (method_declaration name: (_) @name) (type_spec name: (_) @name)] @definition
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)))
(import_spec path: (_) @module) @import
(import_declaration "import" @ignore)
(import_spec_list) @block
((import_spec name: (_) @_name) @glob (#any-of? @_name "." "_"))
[(var_declaration) (const_declaration) (var_spec_list)] @block
([(short_var_declaration left: (_) @target) (var_spec . name: (_) @target) (const_spec . name: (_) @target)] @binding (#not-eq? @target "_"))
((source_file (comment) @path . (var_declaration (var_spec) @embedded)) (#match? @path "^//go:embed "))

; Checks.
((if_statement condition: (_) @check consequence: (_) @ignore) @plain
  (#match? @ignore "^\\{\\s*((//|\\w+\\.(Log|Helper)|[\\w, ]+ :?= )[^\\n]*\\n\\s*)*((t\\d?|b|f|tb|st|\\w+\\.t|\\w+\\.T\\(\\))\\.(Error|Fatal|Fail)|panic\\(err)") (#set! unless))
((expression_switch_statement !value (expression_case value: (_) @check (statement_list) @ignore) @plain) @plain
  (#match? @ignore "^(t\\d?|b|f|tb|st)\\.(Error|Fatal|Fail)") (#set! unless))
((call_expression function: (_) @_callee arguments: (_) @ignore) @check
  (#match? @_callee "^(t\\d?|b|f|tb|st|\\w+\\.t|\\w+\\.T\\(\\))\\.(Errorf?|Fatalf?|Fail|FailNow)$") (#set! fails))
((call_expression function: (_) @_callee) @check (#match? @_callee "^(assert|require|is|\\w+\\.(Require|Assert)\\(\\))\\.[A-Z]\\w*$") (#not-match? @_callee "New$"))
((expression_statement (call_expression function: (_) @_callee)) @call (#match? @_callee "(?i)(^|\\.)(assert|check|verify|expect|require)\\w*$"))
((comment) @output (#match? @output "(?i)^//\\s*(unordered )?output:"))

; Cases.
(composite_literal type: [(slice_type) (array_type) (implicit_length_array_type) (map_type)]) @list
(composite_literal body: (literal_value (literal_element (literal_value)) . ","? . "}")) @list
(for_statement) @loop
(range_clause left: (_) @target.loop right: (_) @table)
((expression_statement) @row (#match? @row "^f\\.Add\\(") (#set! always))

; What can keep a check from failing.
(if_statement alternative: (block) @step)
[(if_statement) (expression_case) (default_case) (type_case) (communication_case)] @step @condition
(go_statement) @condition
[(return_statement) (break_statement) (continue_statement) (goto_statement)] @exit
((call_expression function: (_) @_callee) @skip (#match? @_callee "^(t\\d?|b|f|tb|st|\\w+\\.T\\(\\))\\.Skip(f|Now)?$"))
((comment) @step @skip (#match? @skip "^//go:build "))
((defer_statement) @swallow.all (#match? @swallow.all "recover\\(\\)") (#not-match? @swallow.all "\\.(Error|Fatal|Fail)|assert\\.|require\\.|panic\\("))
