# Images and releases.
