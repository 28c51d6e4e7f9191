[(type_annotation) (type_arguments) (type_parameters) (literal_type) (type_alias_declaration) (interface_declaration)
 (ambient_declaration) (function_signature) (method_signature) (abstract_method_signature)] @opaque
(export_statement [(type_alias_declaration) (interface_declaration) (ambient_declaration) (function_signature)]) @opaque
[(import_statement "type") (export_statement "type")] @opaque
; A file of types is never loaded, and so nor are its imports.
((program) @noise (#match? @noise "(?m)^export (type|interface) ")
  (#not-match? @noise "(?m)^(export +)?(default|const|let|var|async|function|abstract|class|enum|namespace|await|if|for|[\\w.]+\\()"))
[(as_expression "as" @noise . (_) @noise) (satisfies_expression "satisfies" @noise . (_) @noise) (non_null_expression "!" @noise)]
[(enum_declaration) (accessibility_modifier)] @fixed
(public_field_definition name: (_) @fixed)
((lexical_declaration (variable_declarator type: (_) @_type)) @noise (#match? @_type "^: *never$"))

(public_field_definition name: (_) @name value: (arrow_function body: (statement_block) @body) @function)
[(class_declaration name: (_) @definition) (abstract_class_declaration name: (_) @definition)
 (enum_declaration name: (_) @definition)]

; This file is not checked, but those that import it are. So what is added has the type `never`, which changes no other.
((arrow_function body: (expression)) @stub (#set! to "undefined") (#set! wrap "$on ? (undefined as never) : $self"))
((method_definition name: (_) @_name) @stub (#not-eq? @_name "constructor")
  (#set! to "{ return; }") (#set! wrap "if ($on) return undefined as never; "))
([(function_declaration) (generator_function_declaration) (function_expression) (arrow_function)] @stub
  (#set! to "{ return; }") (#set! wrap "if ($on) return undefined as never; "))
([(binary_expression) (number) (true) (false) (string) (call_expression)] @switch (#set! wrap "($on ? (($copy) as never) : $self)"))

; A switched condition narrows no type. That would show where a function declares none and returns a variable.
([(function_declaration !return_type body: (statement_block (if_statement condition: (_) @fixed)) @_body)
  (method_definition !return_type body: (statement_block (if_statement condition: (_) @fixed)) @_body)
  (arrow_function !return_type body: (statement_block (if_statement condition: (_) @fixed)) @_body)]
  (#match? @_body "return +[a-zA-Z_][\\w.]* *[;}\\n]")
  (#match? @fixed "typeof|instanceof|null|undefined|^\\(!?[\\w.?]+\\)$|\\bis[A-Z]|== *[\"']"))
