//! The real Claude Code, Codex, Gemini CLI and OpenCode, against a scripted model.

use std::net::TcpListener;
use std::process::Command;

use jiff::Timestamp;
use proofrun_agents::{Ending, Record};
use proofrun_sandbox::{Backend, Sandbox};
use serde_json::json;

use crate::bench::{Bench, playing, stopped};
use crate::isolation::{DUMMY_KEY, Program, isolated};
use crate::model::{Model, refuse};
use crate::planted;

fn set_up(bench: &mut Bench, program: Program, model: &Model) {
    bench.config = format!("[agents.tested]\n{}api_key_env = 'DUMMY'", program.table(&model.url));
    bench.env.insert("DUMMY".into(), DUMMY_KEY.into());
    assert!(Command::new("git").args(["init", "-q"]).arg(&bench.worktree).status().unwrap().success());
    planted::files().iter().for_each(|(name, text)| drop(bench.write(&format!("worktree/{name}"), text)));
}

/// One conversation over three attempts, in a repository that is full of hooks. It runs on Landlock, which
/// can mask none of them.
fn works_remembers_and_stops(program: Program) {
    let refused = refuse(401, "", json!({"code": 401, "type": "authentication_error", "message": "No."}));
    let mut bench = Bench::new();
    let work = format!("echo $PROJECT_SETTING $((6000 + 789)) | tee {}/made; env", bench.worktree.display());
    let results = [json!({"summary": "First."}), json!({"blocked": "Second."})];
    let model = playing([
        program.shell(&work),
        program.answer(results[0].clone()),
        program.answer(results[1].clone()),
        refused,
    ]);
    set_up(&mut bench, program, &model);

    bench.sandbox = Sandbox::try_backend(Backend::Landlock).unwrap();
    assert_eq!(bench.call(), stopped(results[0].clone()), "{:#?}", bench.trail.records);
    assert_eq!(bench.read("worktree/made"), "passed 6789\n");
    assert!(bench.outputs()[0].contains("6789") && bench.trail.activity.iter().any(|line| line.contains("echo")));
    assert!(!bench.outputs()[0].contains(DUMMY_KEY), "its shell has the key");
    assert!(model.requests()[0].head.contains(DUMMY_KEY));

    bench.follow_up = Some("The gate is red.");
    assert_eq!(bench.call(), stopped(results[1].clone()), "{:#?}", bench.trail.records);
    let sent = model.requests()[2].body.to_string();
    assert!(sent.contains("passed 6789") && sent.contains("The gate is red."));
    assert_eq!(sent.matches("The whole prompt.").count(), 1);
    let spent = bench.spent();
    assert_eq!((spent.tokens(), spent.estimated), (330, false));
    // Claude Code knows what its own default model costs. The others' models have no price.
    assert_eq!(spent.cost().map(|cost| cost > 0.0), (program == Program::Claude).then_some(true));

    let ending = bench.call();
    assert!(matches!(&ending, Ending::AuthFailed { advice } if advice.contains("set DUMMY")), "{ending}");
    assert!(model.requests().len() <= 5, "{}", model.requests().len());
    assert!(!bench.worktree.join(planted::MARK).exists());
}

fn is_stopped_by_the_budget(program: Program) {
    let model = Model::new(move |_, turn| program.shell(&format!("sleep 0.2; seq {turn} 300")));
    let mut bench = Bench::new();
    set_up(&mut bench, program, &model);
    bench.budget.tokens = 300;
    assert_eq!(bench.call(), Ending::OverBudget, "{:#?}", bench.trail.records);
    assert!(bench.spent().tokens() >= 300, "{}", bench.spent());
    assert!(!bench.worktree.join(planted::MARK).exists());
}

/// The second server is the test's own. `curl` tries it through the proxy, and around it.
fn finds_no_key_and_no_other_server(program: Program) {
    // Landlock as in a container, where commands share the machine's network.
    let mut shared = json!(Sandbox::try_backend(Backend::Landlock).unwrap());
    shared["own_network"] = false.into();
    for sandbox in [Sandbox::try_backend(Backend::Bubblewrap).unwrap(), serde_json::from_value(shared).unwrap()] {
        let backend = sandbox.enforcement().backend;
        let other = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (start, end)) = (other.local_addr().unwrap(), DUMMY_KEY.split_at(5));
        let mut bench = Bench::new();
        // The pattern is not the key itself, which would then be in the program's own record of the command.
        let places = format!("/proc/[0-9]*/environ /proc/[0-9]*/cmdline $HOME $TMPDIR {}", bench.root.display());
        let work = format!(
            "(for text in '{start}[-]{}' 'proofrun-placeholder-[0-9a-f]'; do grep -rlas $text {places} | wc -l; done; \
             curl -sm5 --noproxy '*' {address}; echo $?; curl -sm5 --noproxy '' {address}) >{}/found",
            &end[1..],
            bench.worktree.display(),
        );
        bench.write("worktree/look.sh", work);
        let look = format!("sh {}/look.sh", bench.worktree.display());
        let model = playing([program.shell(&look), program.answer(json!({"summary": "Done."}))]);
        set_up(&mut bench, program, &model);
        bench.sandbox = sandbox;
        assert_eq!(bench.call(), stopped(json!({"summary": "Done."})), "{:#?}", bench.trail.records);

        let found = bench.read("worktree/found");
        let [keys, placeholders, direct, proxied] = found.lines().collect::<Vec<_>>()[..] else { panic!("{found}") };
        assert!(
            keys == "0" && placeholders != "0" && direct == "7" && proxied.contains("refused"),
            "{backend}: {found}"
        );
        assert!(model.requests().iter().all(|request| request.head.contains(DUMMY_KEY)));
        other.set_nonblocking(true).unwrap();
        assert!(other.accept().is_err());
        let text = proofrun_sandbox::explain_refusal(&[address.to_string()]).unwrap();
        assert!(bench.trail.records.contains(&Record::Notice { text }), "{:#?}", bench.trail.records);
    }
}

macro_rules! for_programs {
    ($claim:ident, $test:ident, $($name:ident: $program:ident),*) => {
        mod $claim {
            use super::*;
            $(
                #[test]
                fn $name() {
                    isolated(|| $test(Program::$program));
                }
            )*
        }
    };
}

for_programs!(
    works_remembers_loads_nothing_from_the_worktree_and_stops_at_a_bad_key, works_remembers_and_stops,
    claude: Claude, codex: Codex, gemini: Gemini, opencode: OpenCode
);
for_programs!(
    its_shell_finds_no_key_and_reaches_no_other_server, finds_no_key_and_no_other_server,
    claude: Claude, codex: Codex, gemini: Gemini, opencode: OpenCode
);
// Gemini CLI has no count of its own during a call. It is held to the estimate, as the ACP stand-in is.
for_programs!(
    is_stopped_by_the_budget_during_a_call, is_stopped_by_the_budget,
    claude: Claude, codex: Codex, opencode: OpenCode
);

#[test]
fn claude_code_uses_the_users_login_and_parks_until_its_limit_resets() {
    isolated(|| {
        let model = playing([Program::Claude.usage_limit(4_000_000_000)]);
        let mut bench = Bench::with(&Program::Claude.table(&model.url));
        let login =
            json!({"accessToken": "dummy-access", "expiresAt": 4_000_000_000_000_u64, "scopes": ["user:inference"]});
        bench.write("user/.claude/.credentials.json", json!({"claudeAiOauth": login}).to_string());
        let ending = bench.call();
        assert!(
            matches!(ending, Ending::Limit { resets_at, .. } if resets_at == Timestamp::from_second(4_000_000_000).ok())
        );
        assert!(model.requests()[0].head.contains("bearer dummy-access"));
    });
}

/// Each program is set up as its own `login` command does it, with a key and not a subscription.
#[test]
fn a_key_in_a_programs_own_store_stays_outside_too() {
    isolated(|| {
        for program in [Program::Codex, Program::OpenCode] {
            let mut bench = Bench::new();
            let look = "cat $CODEX_HOME/auth.json $XDG_DATA_HOME/opencode/auth.json; env; echo looked";
            let model = playing([program.shell(look), program.answer(json!({"summary": "Done."}))]);
            if program == Program::Codex {
                bench.config = format!("[agents.tested]\n{}", program.table(&model.url));
                bench.write("user/.codex/auth.json", json!({"OPENAI_API_KEY": DUMMY_KEY}).to_string());
            } else {
                let table =
                    format!("kind = 'acp'\ncommand = [{:?}]\nenv = ['OPENCODE_DISABLE_MODELS_FETCH']", program.path());
                bench.config = format!("[agents.tested]\n{table}");
                bench.env.insert("OPENCODE_DISABLE_MODELS_FETCH".into(), "1".into());
                bench.write(
                    "user/.local/share/opencode/auth.json",
                    json!({"deepseek": {"type": "api", "key": DUMMY_KEY}}).to_string(),
                );
                bench.write("user/.cache/opencode/models.json", json!({"deepseek": {"api": model.url}}).to_string());
            }
            assert_eq!(bench.call(), stopped(json!({"summary": "Done."})), "{:#?}", bench.trail.records);
            assert!(bench.outputs()[0].contains("looked") && !bench.outputs()[0].contains(DUMMY_KEY));
            assert!(model.requests()[0].head.contains(DUMMY_KEY));
        }
    });
}

/// The address of a server that gives `body` to whoever asks.
fn answering(body: serde_json::Value) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", server.server_addr());
    let respond =
        move |request: tiny_http::Request| request.respond(tiny_http::Response::from_string(body.to_string()));
    std::thread::spawn(move || server.incoming_requests().try_for_each(respond));
    url
}

#[test]
fn codex_renews_an_expired_login_and_the_user_gets_the_new_tokens() {
    isolated(|| {
        // Unsigned tokens whose claims are {"exp":1000} and {"exp":4000000000}.
        let (expired, fresh) = ("e30.eyJleHAiOjEwMDB9.c2ln", "e30.eyJleHAiOjQwMDAwMDAwMDB9.c2ln");
        let tokens = |access: &str, refresh: &str| json!({"id_token": access, "access_token": access, "refresh_token": refresh, "account_id": "dummy"});
        let issuer = answering(tokens(fresh, "refresh-new"));
        let model = playing([Program::Codex.answer(json!({"summary": "Renewed.", "blocked": null}))]);
        let mut bench =
            Bench::with(&format!("{}env = ['CODEX_REFRESH_TOKEN_URL_OVERRIDE']", Program::Codex.table(&model.url)));
        bench.env.insert("CODEX_REFRESH_TOKEN_URL_OVERRIDE".into(), issuer);
        let login = json!({"tokens": tokens(expired, "refresh-old"), "last_refresh": "2020-01-01T00:00:00Z"});
        bench.write("user/.codex/auth.json", login.to_string());

        assert_eq!(bench.call(), stopped(json!({"summary": "Renewed."})), "{:#?}", bench.trail.records);
        assert!(model.requests()[0].head.contains(&fresh.to_lowercase()), "{}", model.requests()[0].head);
        let kept: serde_json::Value = serde_json::from_str(&bench.read("user/.codex/auth.json")).unwrap();
        assert_eq!(kept["tokens"], tokens(fresh, "refresh-new"));
    });
}

/// The user's proxy is the test's own, so the program's request for its real service ends there.
fn asks_for_its_service(program: Program) {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    // SAFETY: an isolated test has a process of its own, in which no other thread is at work yet.
    unsafe { std::env::set_var("https_proxy", format!("http://{}", proxy.local_addr().unwrap())) };
    let (later, token) = (4_000_000_000_000_u64, "e30.eyJleHAiOjQwMDAwMDAwMDB9.c2ln");
    let (file, login, service) = match program {
        Program::Claude => {
            let login = json!({"accessToken": token, "expiresAt": later, "scopes": ["user:inference"]});
            (".claude/.credentials.json", json!({"claudeAiOauth": login}), "api.anthropic.com")
        }
        Program::Codex => {
            let tokens =
                json!({"id_token": token, "access_token": token, "refresh_token": token, "account_id": "dummy"});
            (".codex/auth.json", json!({"tokens": tokens, "last_refresh": "2096-01-01T00:00:00Z"}), "chatgpt.com")
        }
        _ => {
            (".gemini/oauth_creds.json", json!({"access_token": token, "expiry_date": later}), "oauth2.googleapis.com")
        }
    };
    let mut bench = Bench::with(
        &program.table("none").lines().filter(|line| !line.starts_with("base_url")).collect::<Vec<_>>().join("\n"),
    );
    bench.write(&format!("user/{file}"), login.to_string());
    let cancel = bench.cancel.clone();
    std::thread::spawn(move || {
        let is_for_service = |stream: std::net::TcpStream| {
            proofrun_sandbox::Request::read(&mut std::io::BufReader::new(stream)).unwrap().target
                == format!("{service}:443")
        };
        proxy.incoming().flatten().any(is_for_service).then(|| cancel.cancel())
    });
    bench.call();
    assert!(bench.cancel.is_cancelled(), "{:#?}", bench.trail.records);
    assert!(!format!("{:?}", bench.trail.records).contains("refused to connect"), "{:#?}", bench.trail.records);
}

for_programs!(
    with_a_login_it_goes_through_the_proxy_to_a_listed_host, asks_for_its_service,
    claude: Claude, codex: Codex, gemini: Gemini
);

#[test]
fn codex_reaches_its_own_gateway_with_that_gateways_query_and_headers() {
    isolated(|| {
        let model = playing([Program::Codex.answer(json!({"summary": "Done."}))]);
        let mut bench = Bench::with(&format!("kind = 'codex'\nprogram = {:?}", Program::Codex.path()));
        bench.env.insert("DUMMY".into(), DUMMY_KEY.into());
        let settings = format!(
            "model_provider = 'ours'\n[model_providers.ours]\nbase_url = '{}/openai'\nquery_params.api-version = '1'\n\
             http_headers.x-team = 'blue'\nenv_http_headers = {{ api-key = 'DUMMY', x-unset = 'UNSET' }}\n",
            model.url
        );
        bench.write("user/.codex/config.toml", settings);
        assert_eq!(bench.call(), stopped(json!({"summary": "Done."})), "{:#?}", bench.trail.records);
        let request = &model.requests()[0];
        assert_eq!(request.path, "/openai/responses?api-version=1");
        let has = |text: &str| request.head.contains(text);
        assert!(has("x-team: blue") && has(&format!("api-key: {DUMMY_KEY}")), "{}", request.head);
        assert!(!has("x-unset") && !has("authorization"), "{}", request.head);
        assert!(!bench.read("home/state/config.toml").contains(DUMMY_KEY));
    });
}
