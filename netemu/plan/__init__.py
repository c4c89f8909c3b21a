"""From a scenario to one bundle an agent: defaults, refusals and timing."""
