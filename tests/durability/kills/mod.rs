//! `kill -9` and power cuts at random moments of a task. `cargo bench --bench kills` plays many more rounds.

pub(crate) mod disk;
pub(crate) mod round;

use self::round::{Fault, Pace};
use crate::support::project::has_whole_fence;

#[test]
fn a_kill_at_any_moment_loses_nothing_and_repeats_nothing() {
    play_each_stage(Fault::Kill);
}

#[test]
fn a_power_cut_at_any_moment_loses_nothing_and_repeats_nothing() {
    if round::can_cut_power() && has_whole_fence() {
        play_each_stage(Fault::PowerCut);
    }
}

fn play_each_stage(fault: Fault) {
    let pace = Pace::measure(fault);
    for seed in 0..pace.stages() as u64 {
        round::play(&pace, seed);
    }
}
