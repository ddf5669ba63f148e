//! `kill -9` at random moments of a task. `cargo bench --bench kills` plays many more rounds.

pub(crate) mod round;

use self::round::Pace;

#[test]
fn a_kill_at_any_moment_loses_nothing_and_repeats_nothing() {
    let pace = Pace::measure();
    // One round for each stage of the task.
    for seed in 0..pace.stages() as u64 {
        round::play(&pace, seed);
    }
}
