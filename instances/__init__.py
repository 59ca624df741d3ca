"""The example instances, which are installed as `cpfl_opt.instances`."""
