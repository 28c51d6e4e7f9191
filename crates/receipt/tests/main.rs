//! Keys, signatures, and receipts in commit messages.
#![allow(clippy::unwrap_used)]

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use proofrun_model::{Counts, Declaration};
use proofrun_receipt::{Command, Envelope, Predicate, PublicKey, Receipt, ReceiptError, SigningKey, attach, find};
use serde_json::{Value, json};

fn key() -> SigningKey {
    SigningKey::open_or_create(&tempfile::tempdir().unwrap().path().join("key")).unwrap()
}

fn receipt(components: u32) -> Receipt {
    let command = |n| Command {
        component: format!("package-{n}"),
        check: "test".into(),
        command: "python3 -m pytest".into(),
        exit: Some(0),
        counts: Some(Counts { passed: n * 7 + 3, failed: 0, skipped: n % 3 }),
    };
    let predicate = Predicate {
        base: "b".repeat(40),
        version: "0.1.0".into(),
        judged_at: "2026-01-02T03:04:05Z".parse().unwrap(),
        configuration: json!([{"name": "package-0"}]),
        options: json!({"strict": false}),
        sandbox: json!({"backend": "landlock"}),
        commands: (0..components).map(command).collect(),
        proof: None,
        layers: Vec::new(),
        unchecked_tests: Vec::new(),
        test_changes: vec![Declaration { path: "tests/é.py".into(), reason: "obsolete???>>>".into() }],
        claims: json!({"criteria": [1]}),
    };
    Receipt { tree: "a".repeat(40), predicate }
}

fn edited(envelope: &Envelope, edit: impl FnOnce(&mut Value, Vec<u8>)) -> Result<Envelope, ReceiptError> {
    let mut json: Value = serde_json::from_str(&envelope.to_json()).unwrap();
    let payload = BASE64_STANDARD.decode(json["payload"].as_str().unwrap()).unwrap();
    edit(&mut json, payload);
    Envelope::from_json(&json.to_string())
}

#[test]
fn racing_processes_get_one_private_key() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("keys/signing.key");
    assert!(SigningKey::open(&path).unwrap().is_none());
    let keys = thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| SigningKey::open_or_create(&path).unwrap().public()))
            .map(|racer| racer.join().unwrap())
    });
    assert!(keys.iter().all(|key| *key == keys[0]));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(folder.path().join("keys")).unwrap().count(), 1);

    fs::write(&path, "torn").unwrap();
    assert!(matches!(SigningKey::open_or_create(&path), Err(ReceiptError::DamagedKey(_))));
}

#[test]
fn a_public_key_is_one_line_and_may_have_a_comment() {
    let key = key().public();
    assert_eq!(format!(" {key} the build server\r\n").parse::<PublicKey>().unwrap(), key);
    for text in ["", "ed25519:", "ed25519:AAAA", &key.to_string().replace("ed25519", "ed25519-secret")] {
        assert!(text.parse::<PublicKey>().is_err(), "{text}");
    }
}

#[test]
fn only_a_trusted_signature_over_the_same_bytes_verifies() {
    let (signer, other) = (key(), key().public());
    let envelope = Envelope::sign(&receipt(1), &signer);
    assert_eq!(envelope.verify(&[other, signer.public()]).unwrap(), (receipt(1), signer.public()));
    assert!(matches!(envelope.verify(&[other]), Err(ReceiptError::Untrusted(key)) if *key == signer.public()));

    let padded = edited(&envelope, |json, payload| {
        json["payload"] = BASE64_STANDARD.encode([&payload[..], b" "].concat()).into()
    });
    let unsigned = edited(&envelope, |json, _| json["signatures"] = json!([]));
    let relabelled = edited(&Envelope::sign(&receipt(1), &key()), |json, _| {
        json["signatures"][0]["keyid"] = signer.public().to_string().into();
    });
    for forged in [padded, unsigned, relabelled] {
        assert!(matches!(forged.unwrap().verify(&[signer.public()]), Err(ReceiptError::BadSignature)));
    }
    assert!(matches!(
        edited(&envelope, |json, _| json["payloadType"] = "text/plain".into()),
        Err(ReceiptError::UnknownType(_))
    ));
}

#[test]
fn the_url_safe_alphabet_and_a_missing_key_id_are_accepted() {
    let signer = key();
    let envelope = edited(&Envelope::sign(&receipt(1), &signer), |json, payload| {
        json["payload"] = BASE64_URL_SAFE_NO_PAD.encode(payload).into();
        json["signatures"][0].as_object_mut().unwrap().remove("keyid");
    });
    assert_eq!(envelope.unwrap().verify(&[signer.public()]).unwrap().0, receipt(1));
}

#[test]
fn the_payload_is_an_in_toto_statement_about_a_git_tree() {
    edited(&Envelope::sign(&receipt(1), &key()), |json, payload| {
        let statement: Value = serde_json::from_slice(&payload).unwrap();
        assert_eq!(json["payloadType"], "application/vnd.in-toto+json");
        assert_eq!(statement["_type"], "https://in-toto.io/Statement/v1");
        assert_eq!(statement["subject"], json!([{"digest": {"gitTree": "a".repeat(40)}}]));
    })
    .unwrap();
}

#[test]
fn a_base_that_is_a_name_is_refused() {
    let (signer, mut receipt) = (key(), receipt(1));
    receipt.predicate.base = "main".into();
    assert!(matches!(Envelope::sign(&receipt, &signer).verify(&[signer.public()]), Err(ReceiptError::Malformed(_))));
}

#[test]
fn a_receipt_survives_a_commit_message_crlf_and_a_squash() {
    let (old, new) = (Envelope::sign(&receipt(1), &key()), Envelope::sign(&receipt(2), &key()));
    let message = attach("Fix it\n\nTest-Change: a.py: why\n", &new);
    assert!(message.starts_with("Fix it\n\nTest-Change: a.py: why\nProofrun-Receipt: v1\n "));
    assert!(attach("fix: it", &new).starts_with("fix: it\n\nProofrun-Receipt"));
    let squashed = format!("* {}\n* {message}\nSigned-off-by: X", attach("First", &old));
    for message in [message.clone(), message.replace('\n', "\r\n"), squashed] {
        assert_eq!(find(&message).unwrap().as_ref(), Some(&new));
    }
    assert_eq!(find("Fix it").unwrap(), None);
    assert!(matches!(find(&message[..message.len() - 80]), Err(ReceiptError::Malformed(_))));
}

#[test]
fn the_trailer_of_a_thousand_commands_stays_small() {
    assert!(attach("Fix", &Envelope::sign(&receipt(1000), &key())).len() < 16 << 10);
}
