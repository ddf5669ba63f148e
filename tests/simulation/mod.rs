//! The real engine and actors on a simulated machine, under generated commands, schedules and crashes.
//! `docs/internals/faults.md` says how to run it for longer and how to extend it.

mod actions;
mod automations;
mod crews;
mod fakes;
mod gates;
mod invariants;
mod losses;
mod machine;
mod mentions;
mod placeholders;
mod rooms;
mod run;
mod timeline;
mod waiting;

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

use self::timeline::Seen;

const CASES: u64 = 700;

/// What the cases must reach between them, or the invariants would hold for want of trying.
const MUST_REACH: &[&str] = &[
    "AttemptReviewed Approved",
    "AttemptEnded Submitted",
    "AttemptEnded Interrupted",
    "AttemptEnded Cancelled",
    "EffectEnded Interrupted",
    "SubmissionRefused",
    "VerificationInterrupted",
    "CandidateKept",
    "BudgetForced",
    "ApprovalGranted",
    "ApprovalDenied",
    "ApprovalWithdrawn",
    "HoldClosed ran",
    "HoldClosed interrupted",
    "HoldClosed withdrawn",
    "GateRevoked",
    "Vouched",
    "StandingEarned",
    "TaskApproved",
    "Remembered",
    "CrewJoined",
    "CrewCompleted",
    "CrewDissolved",
    "MemberLeft",
    "AgentStopped",
    "AgentInterrupted",
    "MentionInterrupted",
    "a job is merged",
    "a job conflicts",
    "a job is tried again",
    "a job waits through a restart",
    "RunCalledOff",
    "a trigger fires",
    "an answer comes after a restart",
    "a pause ends after a restart",
    "a run ends Succeeded",
    "a run ends Failed",
    "a run ends Cancelled",
    "a run ends Orphaned",
    "a member submits",
    "a member writes",
    "a holder passes the lock",
    "a visitor submits",
    "a letter is sent again",
    "a login's reply is lost",
    "an undo follows someone's save",
];

#[test]
fn the_invariants_hold_under_any_schedule_and_crash() {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (cases, seed) =
        (number("MARINA_HARNESS_CASES").unwrap_or(CASES), number("MARINA_HARNESS_SEED").unwrap_or(1));
    let config = Config {
        cases: cases.try_into().unwrap(),
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: number("MARINA_HARNESS_SHRINK").unwrap_or(2000).try_into().unwrap(),
        ..Config::default()
    };
    let reached = RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(config).run(&actions::case(), |case| {
        let timeline = run::run(&case).map_err(TestCaseError::fail)?;
        for (name, invariant) in invariants::ALL {
            invariant(&timeline).map_err(|how| TestCaseError::fail(format!("{name}: {how}")))?;
        }
        reached.borrow_mut().extend(timeline.iter().filter_map(Seen::label));
        reached.borrow_mut().extend(automations::feats(&timeline));
        reached.borrow_mut().extend(losses::feats(&timeline).into_iter().map(str::to_owned));
        reached
            .borrow_mut()
            .extend(crews::feats(&timeline).into_iter().chain(mentions::feats(&timeline)).map(str::to_owned));
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("with MARINA_HARNESS_SEED={seed}: {failure}");
    }
    let reached = reached.into_inner();
    let is_reached = |wanted: &str| reached.iter().any(|label| label.starts_with(wanted));
    let missed: Vec<_> = MUST_REACH.iter().filter(|wanted| !is_reached(wanted)).collect();
    assert!(missed.is_empty() || cases < CASES, "no case reached {missed:?}");
}

#[test]
fn a_case_runs_the_same_way_twice() {
    let config =
        Config { cases: 10, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() };
    let twice = |case| {
        let [first, second] = [(); 2].map(|()| format!("{:?}", run::run(&case)));
        assert_eq!(first, second);
        Ok(())
    };
    TestRunner::new(config).run(&actions::case(), twice).unwrap();
}
