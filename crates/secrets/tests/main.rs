//! Which values are secrets, and that each is found however it is spelled.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proofrun_secrets::Secrets;
use serde_json::json;

const KEY: &str = "made-up-7c41e09b5d";

fn of_file(path: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
    let mut secrets = Secrets::default();
    secrets.add_file(path, bytes.as_ref());
    secrets.values().map(Into::into).collect()
}

fn of_variable(name: &str, value: &str) -> Vec<String> {
    let mut secrets = Secrets::default();
    secrets.add_variable(name, value);
    secrets.values().map(Into::into).collect()
}

#[test]
fn a_file_gives_the_same_secret_however_it_is_written() {
    for (path, text) in [
        (".env", "REGION=north\nAPI_KEY=@\n"),
        (".env", "API_KEY=@"),
        (".env", "\u{feff}API_KEY=@\r\nREGION=north\r\n"),
        (".env", "export API_KEY=\"@\" # for payments\n"),
        (".env", "  API_KEY = '@'\n"),
        (".env", "API_KEY=@   # for payments\n"),
        (".env", "# API_KEY=@\nAPI_KEY=\n"),
        (".env", "STRIPE_KEY_LIVE=@\n"),
        (".env", "DATABASE_URL=postgres://app:@@db.example:5432/shop?sslmode=require\n"),
        (".env", "REDIS=redis://:@@localhost\n"),
        (".env", "FEED=https://feed.example/v1?page=2&api_key=@\n"),
        (".env", "DB=\"Server=db;User Id=app;Password=@;\"\n"),
        (".git-credentials", "https://@@git.example\nhttps://other.example\n"),
        (".npmrc", "//registry.example/:_authToken=@\n"),
        (".npmrc", "//registry.example:8443/npm/:_authToken=@\n"),
        (".bundle/config", "BUNDLE_GEMS__EXAMPLE__COM: \"me:@\"\nBUNDLE_BUILD__PG: \"--with-pg=a1b2c3d4\"\n"),
        ("app.ini", "[db]\nhost: db.example\npassword: @\n"),
        ("local_settings.py", "DEBUG = True\nSECRET_KEY = '@'\nDB_PASSWORD = os.environ['DB_PASSWORD']\n"),
        ("settings.xml", "<server><id>main</id><password>@</password></server>"),
        ("secrets/db_password", "@\n"),
        ("config.json", r#"{"region":"north","payments":{"apiKeys":["@"]}}"#),
        ("config.json", "{\n  // not quite JSON\n  \"client_secret\": \"@\",\n}"),
        ("config.toml", "[secrets]\npayments = '''\n@'''\n"),
        ("compose.yml", "environment:\n  - API_KEY=@\n"),
        ("config.yml", "payments:\n  region: north\n  token: >-\n    @\n"),
    ] {
        let text = text.replace("@@", "\0").replace('@', KEY).replace('\0', &format!("{KEY}@"));
        assert_eq!(of_file(path, &text), [KEY], "{text}");
    }
    let wide = format!("\u{feff}TOKEN={KEY}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(of_file(".env", wide), [KEY]);
    assert_eq!(of_file(".env", [b"# caf\xe9\nTOKEN=", KEY.as_bytes()].concat()), [KEY]);
}

#[test]
fn each_line_of_a_private_key_is_a_secret_and_a_certificate_is_none() {
    let lines = [STANDARD.encode([7; 48]), STANDARD.encode("the second line of a made-up key")];
    let pem = |kind| format!("-----BEGIN {kind}-----\n{}\n-----END {kind}-----\n", lines.join("\n"));
    let key = pem("RSA PRIVATE KEY");
    assert_eq!(of_file("key.pem", key.replace('\n', "\r\n")), lines);
    assert_eq!(of_file(".env", format!("KEY=\"{key}\"")), lines);
    assert_eq!(of_file("account.json", json!({"private_key": key}).to_string()), lines);
    assert_eq!(of_variable("KEY", &key.replace('\n', "\\n")), lines);
    assert!(of_file("site.pem", pem("CERTIFICATE")).is_empty());
}

#[test]
fn a_variable_is_judged_by_its_name_and_its_look() {
    let token = "q7Zx41TbWk09PmeR5vLc82Hd";
    for (name, value, secret) in [
        ("PGPASSWORD", "Summer2024!", "Summer2024!"),
        ("DB_PASS", "correct horse battery", "correct horse battery"),
        ("API_KEY", "test-9f8a7b6c5d", "test-9f8a7b6c5d"),
        ("API_KEY", "sk_test_1234567890abcdef", "sk_test_1234567890abcdef"),
        ("COOKIE_KEY", "0123456789abcdef", "0123456789abcdef"),
        ("DATABASE_URL", "postgres://app:swordfish@db/shop", "app:swordfish@"),
        ("AUTHORIZATION", &format!("Bearer {KEY}"), KEY),
        ("MAILER", token, token),
        ("HOOK", &format!("https://hooks.example/services/T0/{token}"), token),
        ("DATABASE_URL", "mysql://app:p%40ss+word1@db/shop", "p@ss+word1"),
        ("ACCOUNT", &json!({"user": "app", "password": KEY}).to_string(), KEY),
    ] {
        assert!(of_variable(name, value).contains(&secret.into()), "{name}={value}");
    }
}

#[test]
fn placeholders_and_plain_settings_are_no_secrets() {
    for (name, value) in [
        ("API_KEY", "your-key-here"),
        ("API_KEY", "YOUR_API_KEY"),
        ("API_KEY", "<paste it from the dashboard>"),
        ("API_KEY", "${PAYMENTS_KEY}"),
        ("API_KEY", "sk_xxxxxxxxxxxxxxxx"),
        ("API_KEY", "00000000"),
        ("SECRET_KEY", "dev-secret-key"),
        ("DB_PASSWORD", "CHANGEME123"),
        ("DB_PASSWORD", "postgres"),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost:5432/shop_test"),
        ("DATABASE_URL", "postgres://user:password@db/shop"),
        ("TOKEN_URL", "https://login.example/oauth2/v4/token"),
        ("TOKEN_LIFETIME", "86400000"),
        ("PASSWORD_HASHER", "django.contrib.auth.hashers.MD5PasswordHasher"),
        ("SORT_KEY", "created_at_utc"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/app/account.json"),
        ("REGION", "eu-central-1"),
        ("APP_NAME", "Corner Shop 2024"),
        ("COMMIT", "9fceb02d0ae598e95dc970b74767f19372d61af8"),
        ("CLIENT_ID", "q7Zx41TbWk09PmeR5vLc82Hd"),
    ] {
        assert_eq!(of_variable(name, value), [""; 0], "{name}={value}");
        assert_eq!(of_file(".env", format!("{name}={value}\n")), [""; 0], "{name}={value}");
    }
}

#[test]
fn a_secret_is_found_in_each_spelling_and_among_any_bytes() {
    let (mut secrets, value) = (Secrets::default(), "a/b\"c 0123456789");
    secrets.add("MY_KEY", &format!("{value}\n"));
    let mut holders = vec![
        [b"\0\xff", value.as_bytes(), b"\0"].concat(),
        json!(value).to_string().into(),
        b"?key=a%2Fb%22c+0123456789".into(),
        value.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    holders.extend(["", "a", "ab"].map(|before| STANDARD.encode(format!("{before}{value} and more")).into_bytes()));
    for bytes in holders {
        assert_eq!(Vec::from_iter(secrets.found_in(&bytes)), [value], "{}", String::from_utf8_lossy(&bytes));
    }
    assert_eq!(secrets.origin(value), Some("MY_KEY"));
}

#[test]
fn masking_leaves_no_part_of_secrets_that_overlap_and_spares_plain_words() {
    let mut secrets = Secrets::default();
    ["ghp_1234", "ghp_123456", "3456_7890", "anything", "x1"].iter().for_each(|value| secrets.add("KEY", value));
    let mut value = json!({"a": ["x ghp_123456_7890 y"], "ghp_1234": "anything x1"});
    secrets.mask_json(&mut value);
    assert_eq!(value, json!({"a": ["x [redacted] y"], "[redacted]": "anything x1"}));
}
