import sqlparse

SCRIPT = """
select c.name, count(*) as n from customers c left join orders o on o.customer = c.id
where o.total > 100 and c.region in ('north', 'east') group by c.name order by n desc; -- best customers
update stock set amount = amount-1 where id = 7;
insert into log (at, what) values (now(), 'sold');
select case when a < 1 then 'none' else 'some' end from (select a from t) x;
"""

for statement in sqlparse.split(SCRIPT):
    print(sqlparse.format(statement, reindent=True, keyword_case="upper"))
    print(sqlparse.format(statement, strip_comments=True, use_space_around_operators=True))
    print(sqlparse.format(statement, reindent_aligned=True))
    parsed = sqlparse.parse(statement)[0]
    print(parsed.get_type(), [token.get_name() for token in parsed.get_sublists()])
