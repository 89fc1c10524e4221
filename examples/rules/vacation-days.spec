-- Each employee has exactly one allocation of days.
-- davl-v4: proved

any policy

invariant one_allocation on EmployeeRole
  count(a for a in all(EmployeeVacationAllocation) if a.employeeRole.employee == this.employee) == 1
