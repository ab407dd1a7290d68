//! The tests. Each one's name states a rule.

mod accumulators;
mod bad_accumulators;
mod bad_arguments;
mod bad_buffers;
mod bad_statistics;
mod borders;
mod coverage;
mod cpu_shapes;
mod device;
mod empty;
mod extremes;
mod filters;
mod gpu_shapes;
mod holes;
mod large;
mod layouts;
mod limits;
mod missing;
mod mixtures;
mod moment_ties;
mod moments;
mod near_ties;
mod oracle;
mod process;
mod properties;
mod rearranged;
mod running_sums;
mod saved_accumulators;
mod short_calls;
mod statistics;
mod streaming;
mod sums;
mod traversals;
mod windows;
mod workspace;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    // The slowest start first, so that the others fill the gaps.
    let topics = [
        large::trials,
        coverage::trials,
        streaming::trials,
        properties::trials,
        holes::trials,
        borders::trials,
        missing::trials,
        filters::trials,
        gpu_shapes::trials,
        cpu_shapes::trials,
        running_sums::trials,
        near_ties::trials,
        moment_ties::trials,
        statistics::trials,
        workspace::trials,
        moments::trials,
        rearranged::trials,
        accumulators::trials,
        saved_accumulators::trials,
        bad_accumulators::trials,
        oracle::trials,
        short_calls::trials,
        extremes::trials,
        sums::trials,
        layouts::trials,
        windows::trials,
        empty::trials,
        limits::trials,
        bad_arguments::trials,
        bad_buffers::trials,
        bad_statistics::trials,
        device::trials,
        process::trials,
    ];
    topics.iter().flat_map(|trials| trials()).collect()
}
