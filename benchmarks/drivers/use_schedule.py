import schedule

scheduler = schedule.Scheduler()
scheduler.every(10).minutes.do(print, "poll").tag("network")
scheduler.every().day.at("06:30").do(print, "report").tag("mail", "daily")
scheduler.every().monday.at("09:00").do(print, "plan")
scheduler.every().hour.at(":15").do(print, "sync")
once = scheduler.every(2).to(5).seconds.do(print, "retry")
scheduler.run_pending()
scheduler.run_all()
scheduler.cancel_job(once)
print([str(job) for job in scheduler.get_jobs("mail")], scheduler.idle_seconds > 0)
scheduler.clear("network")
for time in ("25:00", "noon"):
    try:
        scheduler.every().day.at(time)
    except schedule.ScheduleValueError as error:
        print(error)
