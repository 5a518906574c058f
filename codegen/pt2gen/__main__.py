from pt2gen.cli import main

main(prog_name="pt2gen")
