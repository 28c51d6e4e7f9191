[(if_expression) (for_expression) (match_arm) (function_item) (expression_statement [(if_expression) (for_expression)])] @guard

((attribute) @exemption (#match? @exemption "coverage\\(off\\)|mutants::skip"))
; Code that may be for another platform or feature, or that runs in the compiler.
((attribute_item (attribute) @_attribute) @noise.next
  (#match? @_attribute "^cfg\\(|coverage\\(off\\)|mutants::skip")
  (#not-match? @_attribute "^cfg\\((unix|not\\((windows|test)\\)|target_os = \"linux\")\\)$"))
(match_arm (attribute_item)) @noise
((source_file (inner_attribute_item) @_attribute) @noise (#match? @_attribute "^#!\\[cfg\\("))
((source_file (use_declaration argument: (_) @_path)) @noise (#match? @_path "^(proc_macro2?|quote)\\b"))

; Logging, wording, waiting and what cannot happen.
([(expression_statement (macro_invocation macro: (_) @_name)) @noise (block (macro_invocation macro: (_) @_name) @noise)
  (match_arm value: (macro_invocation macro: (_) @_name)) @noise]
  (#match? @_name "(^|::)(trace|debug|info|warn|error|log|event|eprint|eprintln|dbg|unreachable|unimplemented|(debug_)?assert\\w*)$"))
((expression_statement (macro_invocation macro: (_) @_name)) @fixed (#eq? @_name "panic"))
((impl_item trait: (_) @_trait) @noise (#match? @_trait "(^|::)(Debug|Display|Error)$"))
((function_item name: (_) @_name) @noise (#match? @_name "^(size_hint|expecting)$"))
((expression_statement [(call_expression function: (_) @_callee) (await_expression (call_expression function: (_) @_callee))]) @noise
  (#match? @_callee "(^|::|\\.)(sleep|reserve|reserve_exact|shrink_to_fit|yield_now)$"))
((call_expression function: (_) @_callee arguments: (_) @noise)
  (#match? @_callee "(::|\\.)(expect|context|with_context|wrap_err|with_capacity)$"))
((macro_invocation macro: (_) @_name (token_tree (string_literal) @noise)) (#match? @_name "(^|::)(bail|anyhow|ensure|eyre|panic)$"))
((call_expression function: (_) @_callee) @fixed (#match? @_callee "Duration::\\w+$"))
((match_arm pattern: (_) @_pattern value: (_) @_value) @noise
  (#match? @_pattern "^Err\\(\\w+\\)$") (#match? @_value "^(return )?Err\\(\\w+(\\.into\\(\\))?\\)$"))

; Changes that would not compile: a value that is moved or diverges, a pattern, a constant that is borrowed.
((expression_statement) @fixed
  (#match? @fixed "^[\\w:]*\\b(drop|forget|exit|abort)\\(|\\.(commit|rollback|finish|close|end|flush)\\(\\)[^(]*(\\(\\))?;$"))
[(match_pattern . (_) @fixed) (let_condition pattern: (_) @fixed) (let_declaration pattern: (_) @fixed)
 (field_expression field: (_) @fixed) (field_initializer field: (_) @fixed) (type_cast_expression value: (integer_literal) @fixed)
 (reference_expression value: [(array_expression) (integer_literal) (tuple_expression) (struct_expression)] @fixed)]
((macro_invocation macro: (_) @_name (token_tree) @fixed) (#not-eq? @_name "vec"))
[(token_tree ";") @fixed (token_tree "." . (_) @fixed)]
; After a cast, `<` would start a list of types.
((binary_expression left: (_) @_left operator: ["<=" ">="] @fixed) (#match? @_left " as \\w+$"))
; An unsigned number is never below zero.
((binary_expression (integer_literal) @fixed) @tie (#eq? @fixed "0"))

; Changes that seldom make a difference: to a cache, an index, a sentinel, a start from zero, a loop's bound.
((expression_statement (call_expression function: (_) @_callee)) @fixed (#match? @_callee "(?i)(cache|memo)\\.\\w+$"))
(index_expression (integer_literal) @fixed)
([(unary_expression) @fixed (let_declaration value: (integer_literal) @fixed)] (#any-of? @fixed "-1" "0"))
(while_expression condition: [(binary_expression) @tie (binary_expression (binary_expression) @tie)])

; A method that only delegates.
((function_item body: (block . (_) @_only .)) @trivial
  (#match? @_only "^(&|&mut )?self(\\s*\\.\\w+(\\([a-z_&, ]*\\))?)*;?$"))

; Survivors here are seldom worth a test: a number or flag that is only handed on, and a reset.
((call_expression function: (_) @_callee arguments: (arguments [(integer_literal) (boolean_literal)] @minor))
  (#not-any-of? @_callee "Some" "Ok"))
(range_expression (integer_literal) @minor)
((expression_statement (assignment_expression right: (_) @_value)) @minor (#eq? @_value "None"))

; Changes that would make no difference.
((if_expression condition: (binary_expression (_) @_operand) @tie
   consequence: (block [(identifier) @_value (field_expression) @_value (integer_literal) @_value
     (expression_statement [(return_expression (_) @_value) (assignment_expression right: (_) @_value)])]))
  (#eq? @_value @_operand))
