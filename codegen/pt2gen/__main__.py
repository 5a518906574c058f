from pt2gen.cli import main

if __name__ == "__main__":
    main(prog_name="pt2gen")
