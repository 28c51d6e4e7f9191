[(program) (statement_block) (class_body)] @block
[(string) (template_string) (regex)] @string
(template_substitution) @interpolation
["const" "let" "var" "export" (hash_bang_line) (export_clause) (empty_statement)] @ignore
(variable_declarator !value) @ignore
; What a runner also gives without an import, under the same names.
((program [(import_statement) (lexical_declaration)] @ignore)
  (#match? @ignore "^(import|const) \\{(\\s*(describe|it|test|expect|jest|vi|(before|after)(Each|All)?)\\b,?)+\\s*\\} (from |= require\\()['\"](mocha|vitest|@jest/globals)['\"]\\)?;?$"))
((expression_statement) @ignore
  (#match? @ignore "^(console\\.(log|debug|info)|t\\.(diagnostic|comment|end)|(it|test)\\.todo|this\\.(timeout|slow))\\([^(]*\\);?$|^['\"]use strict|^module\\.exports = \\{[\\w\\s,]*\\};?$"))
((call_expression function: (_) @_callee arguments: (arguments (number) @ignore)) (#match? @_callee "^\\w+\\.(plan|assertions)$"))
((call_expression function: (_) @_callee arguments: (arguments . (_) . (string) @ignore)) (#match? @_callee "^assert\\.(throws|rejects)$"))
((expression_statement) @log (#match? @log "^console\\.|^\\w+\\.plan\\("))
(formal_parameters) @parameters
(arrow_function parameter: (_) @parameters)
[(arrow_function) (function_expression) (function_declaration) (method_definition)] @function

; Tests, and what they use.
((call_expression function: (_) @_callee) @hook (#match? @_callee "^(\\w+\\.)?((before|after)(Each|All)?|suiteSetup)$"))
((call_expression function: (_) @_callee arguments: (arguments . (_) @name @title (_) .)) @test
  (#match? @_callee "^(\\w+\\.)?[xf]?(it|test|specify)($|\\.(only|skip|todo|each|for|concurrent|serial|sequential|fail|runIf))"))
((call_expression function: (_) @_callee arguments: (arguments . (_) @name @title (_) .)) @suite
  (#match? @_callee "^(\\w+\\.)?[xf]?(describe|suite|context)($|\\.(only|skip|todo|each|for|concurrent|serial|sequential|runIf))"))
(import_statement source: (_) @module) @import
((import_statement) @glob (#match? @glob "^import\\s*['\"]"))
((variable_declarator value: (_) @module) @import (#match? @module "^require\\([^)]*\\)(\\.\\w+)*$"))
((expression_statement (call_expression) @module) @import @glob (#match? @module "^require\\([^)]*\\)$"))
(export_statement "default" @ignore) @hook
[(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name) (method_definition name: (_) @name)
 (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)])] @definition
(class_declaration name: (_) @name) @definition @class
((expression_statement (assignment_expression left: (member_expression object: (_) @_object property: (_) @name))) @definition
  (#match? @_object "^(module\\.)?exports$"))
(variable_declarator name: (_) @target value: (_)) @binding

; Checks. Node's `assert.equal` converts types, unless it comes from the strict module.
([(import_statement) (variable_declarator)] @strict (#match? @strict "assert/strict|assert['\"]\\)\\.strict|\\{ strict( as|:) assert"))
((call_expression function: (_) @_callee arguments: (_) @ignore) @check (#match? @_callee "^((assert|expect|t)\\.)?fail$") (#set! fails))
((call_expression function: (_) @_callee) @check (#match? @_callee "^((t\\.)?assert\\.)?(equal|deepEqual)$") (#set! loose))
((call_expression function: (_) @_callee) @check
  (#match? @_callee "^expect(\\.soft|TypeOf)?[(<]|^(t\\.|chai\\.|sinon\\.)?assert(\\.\\w+)*$|^(t\\d?|[a-z]t|s+t|\\w*Test|tap|p|plan)\\.(is|not|ok|notOk|true|false|truthy|falsy|error|\\w*([eE]qual|[sS]ame|[mM]atch|[tT]hrows?|[rR]ejects?)\\w*|like|has|type|regex|snapshot|pass|fail)$"))
((call_expression function: [(identifier) @callee (member_expression object: (identifier) @callee)]) @imported
  (#set! from "assert assert/strict"))
((expression_statement (member_expression) @check) (#match? @check "^expect\\([\\s\\S]*\\.to\\.|\\.should\\."))
((expression_statement (call_expression function: (_) @_callee) @check)
  (#match? @_callee "^((deep|not|notDeep)?[sS]trictEqual|not(Deep)?Equal|ok|throws)$|\\.should\\."))
((if_statement condition: (_) @check consequence: (_) @ignore) @plain (#match? @ignore "^\\{?\\s*(throw |(assert|t)\\.fail\\()") (#set! unless))
((expression_statement (call_expression function: (_) @_callee)) @call (#match? @_callee "(^|\\.)(assert|check|verify|expect)[A-Z]\\w*$"))

; Cases.
[(array) (object)] @list
(for_in_statement left: (_) @target.loop right: (_) @table) @loop
[(for_statement) (while_statement)] @loop
((call_expression function: (member_expression object: (_) @table property: (_) @_method)) @loop (#eq? @_method "forEach"))
((call_expression function: (_) @_callee arguments: (arguments) @table) (#match? @_callee "^\\w+(\\.\\w+)*\\.(each|for)$"))

; What can keep a check from failing.
[(expression_statement) (if_statement) (else_clause) (catch_clause) (finally_clause) (switch_case) (switch_default)] @step
[(return_statement) (break_statement) (continue_statement)] @step
[(if_statement) (switch_case) (expression_statement [(binary_expression) (ternary_expression)])] @condition
(catch_clause) @handler
[(if_statement (break_statement) @exit) (statement_block (break_statement) @exit)]
[(return_statement) (continue_statement)] @exit
((call_expression function: (_) @_callee) @skip
  (#match? @_callee "^(x(it|test|describe|context)|(it|test|describe|suite|context|t|ctx|this)(\\.\\w+)*\\.(skip|todo|failing|fails|skipIf|runIf)(\\.\\w+)*|(jest|this)\\.(retryTimes|retries))$"))
((call_expression function: (_) @_callee arguments: (arguments (object (pair) @_option))) @skip
  (#match? @_callee "^(\\w+\\.)?(it|test|describe|suite)$") (#match? @_option "^(skip|todo|retry|expectFailure|fails) *:") (#not-match? @_option ": *false$"))
((call_expression function: (_) @_callee arguments: (arguments (object (shorthand_property_identifier) @_option))) @skip
  (#match? @_callee "^(\\w+\\.)?(it|test|describe|suite)$") (#any-of? @_option "skip" "todo"))
((call_expression function: (_) @_callee) @focus (#match? @_callee "^(f(it|describe)|(it|test|describe|suite|context)(\\.\\w+)*\\.only)$"))
((try_statement handler: (_) @_handler) @swallow (#not-match? @_handler "throw|assert|expect|[eE]qual\\(|fail|reject|done\\(|\\bt\\."))
((call_expression function: (_) @_callee arguments: (_) @_arguments) @swallow
  (#match? @_callee "\\.catch$") (#not-match? @_arguments "throw|assert|expect|fail|reject|done|\\bt\\."))
((expression_statement (call_expression) @_call) @swallow
  (#match? @_call "^((assert\\.)?rejects\\(|expect\\(.*\\)\\.(resolves|rejects)\\.|[^\\n]*\\.forEach\\(async\\b)"))
((call_expression function: (_) @_callee) @mock (#match? @_callee "^(jest|vi)\\.(mock|doMock|spyOn)$|mock\\.(method|module|getter)$|^(sinon|sandbox)\\.(stub|replace)$"))
