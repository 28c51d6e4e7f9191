//! The grammar sees a file before the preprocessor does, so the usual macros are made to look like plain syntax.

/// A text of the same length and lines. `TEST_CASE("adds") {` becomes an `if`, and `SHOP_API` becomes spaces.
pub(super) fn masked(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let mut fill = |range: std::ops::Range<usize>, with: u8| {
        bytes[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = with);
    };
    // Each branch opens or closes half of a block.
    for found in regex!(r#"(?m)^#\s*if.*__cplusplus.*\n\s*(extern "C"\s*\{|\}).*\n\s*#\s*endif"#).find_iter(text) {
        fill(found.range(), b' ');
    }
    let decoration = regex!(concat!(
        r"(?m)^[ \t]*#(?:.*\\\r?\n)*.*|(?-u:\b)([A-Z][A-Z0-9_]*_",
        r"(?:API|EXPORT|CDECL|INLINE|NODISCARD|NOEXCEPT|(?:BEGIN|END)_(?:NAMESPACE|DECLS)|NAMESPACE_(?:BEGIN|END)))\s",
    ));
    for word in decoration.captures_iter(text).filter_map(|found| found.get(1)) {
        fill(word.range(), b' ');
    }
    // `SHOP_PUBLIC(int) total(void)`
    for found in regex!(r"(?m)^[ \t]*([A-Z][A-Z0-9_]*_(?:API|EXPORT|PUBLIC)\()[\w *]+(\))[ \t]+\w").captures_iter(text)
    {
        found.iter().skip(1).flatten().for_each(|part| fill(part.range(), b' '));
    }
    let head = regex!(
        r#"(?m)(?:^|[{};])[ \t]*([A-Z][A-Z_]+)\s*\(([\w:<>, \t]*)("(?:\\.|[^"\\])*"(?:"(?:\\.|[^"\\])*"|[^"{};])*)\)\s*"#
    );
    let mut starts = Vec::new();
    for found in head.captures_iter(text).filter(|found| text[found.get_match().end()..].starts_with('{')) {
        let [Some(name), Some(fixture), Some(rest)] = [1, 2, 3].map(|group| found.get(group)) else { continue };
        fill(name.range(), b' ');
        starts.push(name.start());
        if fixture.as_str().contains('<') {
            fill(fixture.range(), b' ');
        }
        // Types may follow the title and the tags.
        fill(rest.start() + rest.as_str().rfind('"').unwrap_or_default() + 1..rest.end(), b' ');
    }
    starts.into_iter().for_each(|at| bytes[at..at + 2].copy_from_slice(b"if"));
    String::from_utf8(bytes).expect("only whole characters were replaced")
}
