"""The detectors that come with DamlSec, one to a module."""
