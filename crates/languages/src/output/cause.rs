//! Tells a test that cannot be parsed from one that only uses something which does not exist yet.

use crate::Cause;

pub(crate) fn cause(message: &str) -> Cause {
    let missing = regex!(concat!(
        // Python
        r"ModuleNotFoundError|No module named|cannot import name|NameError|has no attribute",
        r"|unexpected keyword argument|takes (no|(from )?\d+( to \d+)? positional) arguments?",
        // JavaScript and TypeScript
        r"|Cannot find (module|package|name)|MODULE_NOT_FOUND|does not provide an export|Named export .* not found",
        r"|Export named .* not found|Failed to (resolve import|load url)|is not (defined|a function|a constructor)",
        r"|Class extends value undefined|ERR_PACKAGE_PATH_NOT_EXPORTED|TS(2304|2305|2307|2339|2353|2551|2554|2614|2724)\b",
        // Rust: a path, item, field, method, parameter or trait implementation, or one that is still private.
        r"|\[E0(026|061|107|277|369|405|412|422|423|425|432|433|531|532|559|560|576|583|599|603|609|616|624)\]",
        r"|cannot find (derive macro|macro|attribute)",
        // Go
        r"|undefined: | undefined \(|unknown field|no required module provides|is not in std|too many arguments in call",
        r"|\(missing method|no non-test Go files|assignment mismatch: ",
        // Java and C#
        r"|cannot find symbol|\bCS(0103|0117|0234|0246|1061|1501)\b",
        // PowerShell
        r"|CommandNotFoundException|is not recognized as",
    ));
    let syntax = regex!(concat!(
        r"SyntaxError|IndentationError|TabError|[Ss]yntax error|Parse(r)?(Error|Exception)|Parse failure|Transform failed",
        r"|invalid JS syntax|Unexpected (token|end of)|TS1\d{3}\b|(?m:^(error: )?(Unexpected|Unterminated|Expected .* but found) )",
        r"|error(\[E0(758|762|763|765|766)\])?: (expected|unexpected|unknown start of|mismatched closing|unterminated",
        r"|this file contains an unclosed)|\.go:\d+:\d+: (expected|missing ','|illegal|string literal not terminated)",
    ));
    // Node calls a missing export a SyntaxError, so a line that says both is about a name.
    if message.lines().any(|line| syntax.is_match(line) && !missing.is_match(line)) {
        Cause::Syntax
    } else if missing.is_match(message) {
        Cause::MissingName
    } else {
        Cause::Other
    }
}
