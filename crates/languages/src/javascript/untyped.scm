; What the grammar of TypeScript calls by other names.
((field_definition property: (_) @name value: (arrow_function body: (statement_block) @body) @function))
(field_definition property: (_) @fixed)
(class_declaration name: (_) @definition)
