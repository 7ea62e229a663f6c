from a2a_db.cli import main

main()
