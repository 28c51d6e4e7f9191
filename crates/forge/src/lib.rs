//! Issue trackers and pull request hosts.
