"""Whether two versions of a choice behave alike: by their code, or as claims over both summaries."""
