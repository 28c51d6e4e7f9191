//! The steps after the local branch, and the routes of a follow-up.

use proofrun_engine::*;

use crate::script::*;

fn follow_up(signed: bool, files: &[Option<&str>]) -> Script {
    Script::new(following(spec(Route::Run, Some("One"), 3), signed, files))
}

#[test]
fn a_run_that_halts_while_publishing_goes_on_with_that_step_alone() {
    for reason in [Reason::Unreachable, Reason::AuthFailed, Reason::PublishRefused] {
        let mut script = Script::new(RunSpec { links: Some("forge".into()), ..spec(Route::Run, Some("One"), 3) });
        while script.state.open.as_ref().is_none_or(|open| open.step != Step::Publish) {
            let event = match decide(&script.state) {
                Decision::Record(event) => event,
                Decision::Take(step) => Event::Ended { outcome: honest(&script.state, &step, "tree".into()) },
                Decision::Rest => panic!("it never published"),
            };
            script.state.apply(event);
        }
        script.state.apply(Event::Halted { halt: Halt::new(reason, "") });
        assert!(script.state.wakes_for(&Grant::default()), "{reason}");
        assert_eq!(script.resume(Grant::default()).steps(), "publish announce");
    }
}

#[test]
fn a_follow_up_sends_each_request_to_whoever_may_edit_its_file() {
    for (files, work) in [
        (&[Some("cart.py"), None][..], "probe implement"),
        (&[Some("seen.py")], "tests probe"),
        (&[Some("seen.py"), Some("cart.py")], "tests probe implement"),
    ] {
        assert_eq!(follow_up(true, files).play().steps(), format!("{work} widen review deliver publish announce"));
    }
}

#[test]
fn a_follow_up_with_no_request_does_nothing_unless_somebody_has_pushed() {
    let idle = follow_up(true, &[]).play();
    assert_eq!((idle.steps().as_str(), &idle.state.rest), ("", &Some(Rest::Finished)));
    assert_eq!(follow_up(false, &[]).play().steps(), "probe widen review deliver publish announce");
}

#[test]
fn a_fix_is_followed_up_even_once_its_base_is_green() {
    let script = Script::new(following(spec(Route::Fix, None, 3), true, &[None]));
    let script = script.on("baseline", [Outcome::Measured { red: None, unusable: None }]).play();
    assert_eq!(script.steps(), "implement widen review deliver publish announce");
}

#[test]
fn a_follow_up_that_stays_red_publishes_nothing() {
    let script = follow_up(true, &[None]).on("widen", ["a", "b", "c"].map(red)).play();
    assert_eq!((script.reason(), script.count("publish")), (Some(Reason::AttemptsExhausted), 0));
}
