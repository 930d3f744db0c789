"""The search engines that can hold the index. `registry` opens one by name."""
