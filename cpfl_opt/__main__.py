"""python -m cpfl_opt"""

from cpfl_opt.cli.main import run

if __name__ == "__main__":
    run()
