//! The kernel shows processes, threads and descriptors as folders of numbers.

/// Yields the numbers in a folder. One that has gone with its process, or is not mounted, has none.
pub fn numbered_entries(folder: &str) -> impl Iterator<Item = i32> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}
