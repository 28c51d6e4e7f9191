//! Tells a secret from a placeholder and from a plain setting, by its name and its look.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// A name that ends like this says that its value is a secret: `DB_PASSWORD`, but not `PASSWORD_POLICY`.
static NAMES_A_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let key = "(api|app|secret|private|access|auth|signing|encryption|master|license) ?key";
    regex(&format!(r"(password|passwd|passphrase|secret|token|credential|\bpass|\bpwd|{key})s?[ 0-9]*$"))
});
/// A name with one of these words leaves it to the value: `STRIPE_KEY` holds a secret, and `SORT_KEY` does not.
static HINTS_AT_A_SECRET: LazyLock<Regex> =
    LazyLock::new(|| regex(r"password|secret|token|credential|key|\b(pass|pw|auth|authorization|salt|cookie|pat)\b"));
/// Values of these names look random, and are meant to be known.
static NAMES_A_PUBLIC_VALUE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(publishable|public key)\b|\b(id|hash|integrity) *$"));
static PLACEHOLDER_WORD: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\b(your|change|replace|insert|example|sample|placeholder|dummy|fake|todo|xxx)|\b(here|dev|development|test|testing|local|real)\b",
    )
});
/// `<token>`, `${TOKEN}`, `$TOKEN`, `{{ token }}` and `%(token)s` stand for a value that is elsewhere.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| regex(r"^(<.*>|\$\{.*\}|\$[A-Z_]+|\$?\{\{.*\}\}|%\(.*\)s)$"));
static PATH: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(~|\.\.?)/|^/[a-z._-]+/|^[\w./-]+\.(json|pem|key|txt|ya?ml)$"));
static URL: LazyLock<Regex> = LazyLock::new(|| regex(r"://(?:([^\s/:@]*)(?::(\S*))?@)?"));
/// `password=…` in a query or a connection string, or after a registry's address in npm's settings.
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?:^|[?&; ]|/:)([\w.-]+)=([^&;\s'"]+)"#));
static PRIVATE_KEY: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)-----END"));

/// Whether a key is only there because a client insists on one, as `dummy` is for a local model server.
///
/// Treating a plain word as a secret would corrupt the tickets and refuse the code that use it.
pub(crate) fn is_too_plain(key: &str) -> bool {
    key.len() < 8 || (key.len() < 16 && key.bytes().all(|byte| byte.is_ascii_lowercase()))
}

/// The secrets in a setting: its whole value, or such parts of it as the password of a URL.
pub(crate) fn secrets_in(name: &str, value: &str) -> Vec<String> {
    // Bundler names a login after its server: `BUNDLE_GEMS__EXAMPLE__COM: "user:password"`.
    let is_bundlers = name.contains("BUNDLE_") && name.contains("__") && !value.contains("://");
    let (name, value) = (words(name), value.trim());
    if value.contains("-----BEGIN ") {
        // Each line counts alone, since a key is indented, quoted and joined in many ways.
        let bodies = PRIVATE_KEY.captures_iter(value).map(|block| block[1].replace("\\n", "\n"));
        let lines = |body: String| body.split_whitespace().filter(|line| line.len() >= 32).map(String::from).collect();
        return bodies.flat_map::<Vec<_>, _>(lines).collect();
    }
    if PATH.is_match(value) {
        return Vec::new();
    }
    if is_bundlers && !value.starts_with('-') {
        let (user, password) = value.split_once(':').unwrap_or((value, ""));
        return in_login(user, password);
    }
    let mut found = Vec::new();
    for parameter in PARAMETER.captures_iter(value) {
        found.extend(secrets_in(&parameter[1], &parameter[2]));
    }
    let is_public = NAMES_A_PUBLIC_VALUE.is_match(&name);
    if let Some(url) = URL.captures(value) {
        let [user, password] = [1, 2].map(|group| url.get(group).map_or("", |part| part.as_str()));
        found.extend(in_login(user, password));
    } else if NAMES_A_SECRET.is_match(&name) || (HINTS_AT_A_SECRET.is_match(&name) && !is_public && is_random(value)) {
        found.extend((!is_placeholder(value)).then(|| value.into()));
        found.extend(value.split_whitespace().filter(|word| is_random(word)).map(String::from));
        return found;
    }
    let parts = value.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.+".contains(c));
    found.extend(parts.filter(|part| !is_public && is_token(part)).map(String::from));
    found
}

fn in_login(user: &str, password: &str) -> Vec<String> {
    match password {
        // With no password, the user's name is often a token.
        "" | "x-oauth-basic" if is_random(user) => vec![user.into()],
        _ if password == user || is_placeholder(password) => Vec::new(),
        // A plain word cannot be masked by itself, and `user:password@` is nobody's login.
        _ if is_too_plain(password) => {
            Vec::from_iter((!HINTS_AT_A_SECRET.is_match(password)).then(|| format!("{user}:{password}@")))
        }
        _ => vec![password.into(), percent_decode_str(password).decode_utf8_lossy().into()],
    }
}

/// `your-key-here` and `xxxxxxxx` are placeholders. `test-9f8a7b6c5d` is not.
fn is_placeholder(value: &str) -> bool {
    REFERENCE.is_match(value) || is_monotonous(value) || (PLACEHOLDER_WORD.is_match(&words(value)) && !is_random(value))
}

fn is_monotonous(text: &str) -> bool {
    text.as_bytes().chunk_by(PartialEq::eq).count() < 4
}

/// Whether it has a part that is no word: `7c41e09b`, `qZxTbWkP` or `0123456789abcdef`, but not `Summer2024`.
fn is_random(value: &str) -> bool {
    let is_mixed = |run: &str| run.len() >= 8 && changes(run) >= 3 && changes(run) * 5 >= run.len();
    let is_long = |run: &str| run.len() >= 16 && !words(run).contains(' ') && !is_monotonous(run);
    runs(value).any(|run| !PLACEHOLDER_WORD.is_match(&run.to_lowercase()) && (is_mixed(run) || is_long(run)))
}

/// Whether it is a secret under any name: long and random, and not hexadecimal as the ids of commits and builds are.
fn is_token(value: &str) -> bool {
    let has_digits = |run: &str| run.bytes().filter(u8::is_ascii_digit).count() >= 2;
    runs(value).any(|run| {
        run.len() >= 20 && is_random(run) && has_digits(run) && !run.bytes().all(|it| it.is_ascii_hexdigit())
    })
}

fn runs(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric())
}

/// How often it passes between letters and digits, or from a small letter to a capital.
fn changes(run: &str) -> usize {
    let is_change = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    run.as_bytes().windows(2).filter(is_change).count()
}

/// `API_KEY`, `api-key` and `apiKey` all give `api key`.
fn words(name: &str) -> String {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| regex(r"([a-z])([A-Z])|[^a-zA-Z0-9]+"));
    BREAK.replace_all(name, "$1 $2").to_lowercase()
}
